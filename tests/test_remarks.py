from string import Formatter

import pytest

from generator import Metre
from generator.remarks import COMMAND, PAGE, Kind, Reason, merged


def test_an_option_is_named_as_its_reader_knows_it():
    remark = Kind.OTHER_METRES_FIT.remark(found=Metre(4, 4), metre=(Metre(3, 4), Metre(6, 8)))
    start = "The metre is in doubt: it was read as 4/4, but"
    assert COMMAND.sentence(remark) == f"{start} --metre 3/4 or --metre 6/8 also fits the notes."
    assert PAGE.sentence(remark) == f"{start} “Metre” 3/4 or “Metre” 6/8 also fits the notes."


def test_a_users_text_is_never_taken_for_a_field_or_an_option():
    remark = Kind.TRACK_CHOSEN.remark(chosen="1 (--key {bars})", tracks=("1 (a\nb)",))
    assert PAGE.sentence(remark) == (
        "Track 1 (--key {bars}) was taken as the melody; “Track” picks another. "
        "The tracks with notes are 1 (a b)."
    )


def test_remarks_that_differ_only_in_their_bars_are_said_once():
    long = [Reason.TOO_LONG.remark([number], metre=Metre(2, 4)) for number in (1, 4, 5, 6)]
    other = Reason.TOO_LONG.remark([2], metre=Metre(3, 4))._replace(take="Simple")
    assert COMMAND.sentences(merged([long[0], other, *long[1:]])) == [
        "Bars 1, 4 to 6 stay as written: each is longer than a bar of 2/4.",
        "Simple: Bar 2 stays as written: it is longer than a bar of 3/4.",
    ]


@pytest.mark.parametrize("wording", [COMMAND, PAGE])
def test_every_kind_makes_a_sentence(wording):
    for kind in (*Kind, *Reason):
        fields = [(name, style) for _, name, style, _ in Formatter().parse(kind.value) if name]
        values = {name: 2 for name, _ in fields if name.lower() != "bars"}
        values |= {name: ("a", "b") for name, how in fields if how in ("and", "commas", "choices")}
        sentence = wording.sentence(kind.remark([3], **values))
        assert sentence.endswith(".") and "{" not in sentence
