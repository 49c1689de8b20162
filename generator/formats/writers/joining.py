"""Make a tune of bars on the tick grid."""

from collections.abc import Sequence
from fractions import Fraction

from generator.errors import LatentPadsError
from generator.music.bar import Bar, tick_times
from generator.music.fitting import written_notes
from generator.music.key_finding import estimate_keys
from generator.music.passage import pulse_length
from generator.music.tune import DEFAULT_TEMPO, Tune, WrittenBar


def joined(bars: Sequence[Bar]) -> Tune:
    """Bars with no key of their own share the one that all the notes suggest."""
    if not bars:
        raise LatentPadsError("There are no bars to write.")
    starts = [Fraction(0)]
    notes = []
    for bar in bars:
        times = [starts[-1] + time for time in tick_times(bar.metre)]
        notes += written_notes(bar, times)
        starts.append(times[-1])
    key = estimate_keys(starts[:1], notes, [])[0]
    written = (
        WrittenBar(number, start, bar.metre.length, bar.metre, bar.key or key)
        for number, (start, bar) in enumerate(zip(starts, bars, strict=False), 1)
    )
    return Tune("", tuple(written), tuple(notes), DEFAULT_TEMPO * pulse_length(bars[0].metre))
