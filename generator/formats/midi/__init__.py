"""Read Standard MIDI Files.

`events` gives the notes as played. `bar_lines` takes the file's grid or, with `beat` and
`downbeat`, finds a better one. `quantising` puts the notes on it, and `reader` makes the `Score`.
"""
