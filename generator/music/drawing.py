"""A bar as a few lines of text."""

from generator.music.bar import BEATS, TICK_BEATS, Bar, note_name

_COLUMNS_PER_BEAT = 12


def text_roll(bar: Bar) -> str:
    """A piano roll with a row for each pitch that is used. `#` starts a note and `=` holds it."""
    rows = {note.pitch: list("." + " " * (_COLUMNS_PER_BEAT - 1)) * BEATS for note in bar.notes}
    for note in bar.notes:
        start, end = (int(TICK_BEATS[tick] * _COLUMNS_PER_BEAT) for tick in note[:2])
        rows[note.pitch][start:end] = "#".ljust(end - start, "=")
    ruler = "".join(str(beat + 1).ljust(_COLUMNS_PER_BEAT) for beat in range(BEATS))
    lines = [f"{note_name(pitch):>4} |{''.join(rows[pitch])}|" for pitch in sorted(rows)[::-1]]
    return "\n".join([f"beat  {ruler}".rstrip(), *(lines or ["      (silence)"])])
