from generator import Key, Metre, read_tune
from generator.music.bar import METRES, tick_times
from generator.music.chords import accompaniment
from generator.music.shape import Shape
from generator.render.cell import Setting
from tests.slots import slots


def plain_setting(metre="4/4", tempo=120):
    metre = Metre.parse(metre)
    return Setting(metre, Key(0), tempo, metre.length, tick_times(metre), None, ())


def setting_of(folder, metre, music, *, key="C", index=0, metres=METRES, tempo=120):
    """A slot of some ABC, and its setting."""
    (folder / "tune.abc").write_text(f"X:1\nM:{metre}\nL:1/8\nK:{key}\n{music}\n")
    tune = read_tune(folder / "tune.abc", bars="all").tune
    slot = slots(tune, Shape(tuple(metres)))[index]
    return slot, Setting.of(slot, tune.notes, accompaniment(tune), tempo)
