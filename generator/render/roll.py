"""A bar as a piano-roll picture."""

import io
import zlib
from collections.abc import Iterable
from functools import lru_cache

from PIL import Image, ImageDraw

from generator.music.bar import BEATS, PITCHES, TICK_BEATS, Note, note_name

_MARGIN, _BEAT_WIDTH, _ROW_HEIGHT = 24, 72, 5
_WIDTH, _HEIGHT = _MARGIN + BEATS * _BEAT_WIDTH, PITCHES * _ROW_HEIGHT
_TICK_X = [_MARGIN + int(beat * _BEAT_WIDTH) for beat in TICK_BEATS]

# Four colours make two bits a pixel, which is most of why a roll is quick to write.
_PAPER, _BLACK_KEY, _RULE, _INK = range(4)
_PALETTE = bytes.fromhex("ffffff efede8 b9b4a9 b3301f")


def _row_top(pitch: int, lowest: int) -> int:
    return _HEIGHT - (pitch - lowest + 1) * _ROW_HEIGHT


@lru_cache
def _empty_roll(lowest: int) -> Image.Image:
    image = Image.new("P", (_WIDTH, _HEIGHT), _PAPER)
    image.putpalette(_PALETTE)
    draw = ImageDraw.Draw(image)
    for pitch in range(lowest, lowest + PITCHES):
        top = _row_top(pitch, lowest)
        bottom = top + _ROW_HEIGHT - 1
        if pitch % 12 in (1, 3, 6, 8, 10):
            draw.rectangle((_MARGIN, top, _WIDTH, bottom), _BLACK_KEY)
        if pitch % 12 == 0:
            draw.line((0, bottom, _WIDTH, bottom), _RULE)
            draw.text((2, max(bottom - 12, -2)), note_name(pitch), _INK)
    for x in range(_MARGIN, _WIDTH, _BEAT_WIDTH):
        draw.line((x, 0, x, _HEIGHT), _RULE)
    return image


def png_bytes(notes: Iterable[Note], lowest: int) -> bytes:
    """Beats run left to right, and the model's 30 pitches from `lowest` at the bottom."""
    image = _empty_roll(lowest).copy()
    for start, end, pitch in notes:
        top = _row_top(pitch, lowest)
        image.paste(_INK, (_TICK_X[start] + 1, top, _TICK_X[end], top + _ROW_HEIGHT))
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=zlib.Z_BEST_SPEED)
    return file.getvalue()
