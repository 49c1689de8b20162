import pytest

from generator.words import printable


@pytest.mark.parametrize(
    "title",
    [
        "\U0001f469\u200d\U0001f3a4",  # one emoji, joined from two
        "\u0645\u06cc\u200c\u062e\u0648\u0627\u0647\u0645",  # Persian, with a non-joiner
        "\u05e9\u05d9\u05e8!\u200f",  # Hebrew, with a direction mark
        "Air\u00a0no.\u202f1, soft\u00adly",
    ],
    ids=ascii,
)
def test_a_title_keeps_the_invisible_characters_that_its_writing_needs(title):
    assert printable(title) == title


def test_line_ends_terminal_codes_and_reordering_are_taken_out():
    assert printable("a\nb\x1b[2Jc\u2028d\u202ee\udc80") == "a b [2Jc de"
