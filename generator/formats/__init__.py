"""Files in and out: MIDI, ABC and MusicXML, each in a folder that `registry` lists.

In: a format's reader turns a file into a `Score`, `melody` picks one line of notes from it, and
`reader` makes a `Tune` of the bars that the user asked for.

Out: `writer` gives a take to its format's replacer, which edits the user's own file, or else to its
writer, which makes a new file. Both get their note values from `notation`.
"""
