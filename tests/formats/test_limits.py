import time

import pytest

from generator.errors import LatentPadsError
from tests.formats.writing import abc, metre, midi, musicxml, note, pitches, run, xml_notes

TOO_MUCH = {
    "MIDI bytes": (lambda: midi(note(0, 1, 60)) + bytes(1_000_000), "1 MB"),
    "ABC bytes": (lambda: abc("C4|") + "%" * 5_000_000, "5 MB"),
    "XML bytes": (lambda: musicxml([""]) + " " * 20_000_000, "20 MB"),
    "MIDI notes": (lambda: midi([(0, b"\x90<P" + b"\1<P" * 50_000)]), "50,000 notes"),
    "ABC notes": (lambda: abc("CDEFGABc|\n" * 400_000), "50,000 notes"),
    "ABC bar lines": (lambda: abc("C4" + "| " * 1_000_000), "250,000 symbols"),
    "XML notes": (lambda: musicxml([xml_notes("C4") * 50_001]), "50,000 notes"),
    "MIDI time": (lambda: midi(metre(1, 64) + note(500_000, 500_001, 60)), "10,000 bars"),
    "ABC length": (lambda: abc("C99999999999|"), "10,000 bars"),
    "ABC rest": (lambda: abc("Z99999999|C4|"), "10,000 bars"),
    "XML length": (lambda: musicxml([xml_notes("C4", 10**12)]), "10,000 bars"),
}


@pytest.mark.parametrize("case", TOO_MUCH)
def test_too_much_is_refused_quickly_with_the_limit(read, case):
    make, limit = TOO_MUCH[case]
    contents = make()
    start = time.process_time()
    with pytest.raises(LatentPadsError, match=limit):
        read(contents)
    assert time.process_time() - start < 5


def test_stuck_note_and_endless_repeats_cost_nothing(read):
    assert pitches(read(midi(note(0, 500_000, 60)))) == [[60]]
    assert pitches(read(abc("P:A\n|::::C4::::|", header="P:((A999)999)999\n"))) == [[60]]


AT_THE_LIMIT = {
    "ABC": lambda: abc("CDEFGABcCz|\n" * 5_555 + "CDEFG|", "5/4", "1/8"),
    "MusicXML": lambda: musicxml([xml_notes("C4 " * 8, 1)] * 6_250 + [xml_notes("r", 8)]),
    "MIDI": lambda: midi(run([60, 62] * 25_000, step=0.5)),
}


@pytest.mark.parametrize("kind", AT_THE_LIMIT)
def test_tune_of_exactly_the_most_notes_is_read(read, kind):
    assert len(read(AT_THE_LIMIT[kind](), bars="all").tune.notes) == 50_000
