"""Read Standard MIDI Files.

`events` gives the notes as played. `bar_lines` takes the file's grid, unless a `search` of the
notes for the `beat` and the `downbeat` finds a better one. `quantising` puts the notes on it, and
`reader` makes the `Score`.
"""
