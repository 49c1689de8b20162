"""The paths of each distinct bar's MIDI, MP3 and PNG, and the writing of a batch of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from hashlib import sha256
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from generator.music.bar import Bar, Flags, Ticks
from generator.music.metre import MetreOrSpan
from generator.output.folder import Writer
from generator.render.audio import KILOBITS, RELEASE
from generator.render.cell import CellMidi, CellRoll, Setting
from generator.render.instruments import Bank
from generator.render.mixer import Mixer
from generator.render.shared_frames import encode_pieces, moments_of

_MIDI_AND_PNG_BYTES = 1200
_BYTES_PER_KILOBIT = 130  # with the encoder's padding


class Paths(NamedTuple):
    """A bar's files. An empty path stands for one that is not wanted."""

    midi: str
    mp3: str
    png: str


@dataclass(frozen=True)
class Renderer:
    """Renders the cells of one setting."""

    setting: Setting
    metre: MetreOrSpan
    """The ticks' metre: 4/4 where a four-beat model varies a pair of bars."""
    lowest: int
    bank: Bank
    bars_digest: str | None
    """A digest of all the bars whose MP3s share frames, or None for no MP3s. The encoder carries
    state from bar to bar, so each file's bytes depend on all of them."""

    def paths(self, code: str) -> Paths:
        """A bar's paths: its notes' `code`, in a folder named by a hash of all else in the file."""
        midi, mp3, png = self._folders
        return Paths(f"{midi}/{code}.mid", mp3 and f"{mp3}/{code}.mp3", f"{png}/{code}.png")

    @cached_property
    def _folders(self) -> tuple[str, str, str]:
        setting, bank = self.setting, self.bank

        def folder(medium: str, *inputs: object) -> str:
            everything = repr((_source_digest(), self.lowest, setting.as_written, *inputs))
            return f"{medium}/{sha256(everything.encode()).hexdigest()[:12]}"

        return (
            folder("midi", setting, bank.instrument.program),
            folder("mp3", setting, _bank_digest(bank), self.bars_digest)
            if self.bars_digest
            else "",
            folder("png", setting.metre, setting.times),
        )

    @property
    def bytes_per_bar(self) -> float:
        """An estimate, for warning about a site's size before it exists."""
        kilobits = (self.setting.seconds + RELEASE) * KILOBITS if self.bars_digest else 0
        return _MIDI_AND_PNG_BYTES + kilobits * _BYTES_PER_KILOBIT

    def render(
        self, bars: Ticks, paths: Sequence[Paths], new: Flags, writer: Writer
    ) -> list[bytes]:
        """Write the bars' MIDI files and pictures, and return the MP3 pieces flagged in `new`."""
        setting, (midi, roll, mixer) = self.setting, _media(self)
        melodies = [setting.melody(Bar.from_array(bar, self.metre)) for bar in bars]
        named = list(zip(paths, melodies, strict=True))
        # Finishing one medium before the next keeps its code and tables in the processor's cache.
        files = {path.midi: midi(notes) for path, notes in named if path.midi}
        files |= {path.png: roll(notes) for path, notes in named if path.png}
        writer.write(files)
        moments = moments_of(setting, self.metre)
        return encode_pieces(
            (mixer(setting.played(notes)), list(compress(moments, wanted)))
            for notes, wanted in zip(melodies, new.tolist(), strict=True)
            if any(wanted)
        )


@lru_cache(maxsize=2)
def _media(renderer: Renderer) -> tuple[CellMidi, CellRoll, Mixer]:
    """The MIDI writer, roll drawer and mixer, which a worker makes once for each setting."""
    setting, bank = renderer.setting, renderer.bank
    midi = CellMidi(setting, bank.instrument.program)
    return midi, CellRoll(setting, renderer.lowest), setting.mixer(bank)


@lru_cache(maxsize=1)
def _bank_digest(bank: Bank) -> str:
    return sha256(bank.content).hexdigest()


@cache
def _source_digest() -> str:
    """A hash of this package's source, so that a new version never reuses an old one's files."""
    modules = sorted(Path(__file__).parents[1].rglob("*.py"))
    return sha256("".join(module.read_text("utf-8") for module in modules).encode()).hexdigest()
