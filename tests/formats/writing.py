"""Write small music files, and look at what was read from them."""

import struct

from mido.midifiles.meta import encode_variable_int

from generator.pipeline.inspection import Inspection

QUARTER = 480


def onsets(tune, index=0):
    return [(note.start, note.pitch) for note in tune.bars[index].notes]


def pitches(tune):
    return [[note.pitch for note in bar.notes] for bar in tune.bars]


def melody(passage):
    return [(note.start, note.length, note.pitch) for note in passage.tune.notes]


def layout(passage):
    return [(bar.number, bar.start, bar.length) for bar in passage.tune.bars]


def told(passage):
    return " ".join(Inspection(passage).changes)


def abc(music, metre="4/4", unit="1/4", key="C", header=""):
    return f"X:1\nT:Study\nM:{metre}\nL:{unit}\n{header}K:{key}\n{music}\n"


def midi(*tracks, kind=1):
    """Each track is a list of `(time in quarter notes, event bytes)`."""
    data = struct.pack(">4sIHHH", b"MThd", 6, kind, len(tracks), QUARTER)
    for events in tracks:
        body, now = b"", 0
        for time, event in sorted(events, key=lambda each: each[0]):
            tick = max(0, round(time * QUARTER))
            body += bytes(encode_variable_int(tick - now)) + event
            now = tick
        data += struct.pack(">4sI", b"MTrk", len(body) + 4) + body + b"\0\xff\x2f\0"
    return data


def note(start, end, pitch, channel=0):
    return [(start, bytes([0x90 + channel, pitch, 80])), (end, bytes([0x80 + channel, pitch, 0]))]


def run(notes, step=1, start=0, channel=0):
    """Notes of one length, end to end. A tuple of pitches is a chord."""
    return [
        event
        for index, chord in enumerate(notes)
        for pitch in (chord if isinstance(chord, tuple) else [chord])
        for event in note(start + index * step, start + (index + 1) * step, pitch, channel)
    ]


def metre(upper, lower, time=0):
    return [(time, bytes([0xFF, 0x58, 4, upper, lower.bit_length() - 1, 24, 8]))]


def tempo(quarters_per_minute, time=0):
    return [(time, b"\xff\x51\x03" + (60_000_000 // quarters_per_minute).to_bytes(3))]


def name(text):
    return [(0, bytes([0xFF, 3, len(text.encode())]) + text.encode())]


def musicxml(*parts, names=("Flute", "Piano"), time=(4, 4)):
    """Each part is a list of the contents of its measures, with two divisions to a quarter."""
    opening = (
        f"<attributes><divisions>2</divisions><time><beats>{time[0]}</beats>"
        f"<beat-type>{time[1]}</beat-type></time></attributes>"
    )
    listed = bodies = ""
    for index, (first, *others) in enumerate(parts):
        listed += f'<score-part id="P{index}"><part-name>{names[index]}</part-name></score-part>'
        measures = "".join(f"<measure>{each}</measure>" for each in [opening + first, *others])
        bodies += f'<part id="P{index}">{measures}</part>'
    return f"<score-partwise><part-list>{listed}</part-list>{bodies}</score-partwise>"


def xml_notes(names, duration=2, extra=""):
    """Notes named like "C4 D4", where "r" is a rest."""
    heads = [
        "<rest/>"
        if each == "r"
        else f"<pitch><step>{each[0]}</step><octave>{each[1]}</octave></pitch>"
        for each in names.split()
    ]
    return "".join(f"<note>{head}<duration>{duration}</duration>{extra}</note>" for head in heads)
