"""Standard MIDI Files. `events` turns their bytes into timed events, and back.

`recording` gives the notes as played. `reader` makes a `Score` of them, with the bar lines of
`metre_finding` and the rhythms of `quantising`. `writer` makes a new file; `replacer` edits one.
"""
