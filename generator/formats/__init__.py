"""Files in and out: MIDI, ABC and MusicXML.

A reader turns a file into a `Score`. `melody` picks one line from it, `counting` numbers its bars,
and `reading` makes a `Tune` of the bars that the user chose.
"""
