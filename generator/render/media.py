"""Where a bar's files go."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MediaFolders:
    """One folder for each medium, named by a hash of the settings that shape its files.

    A file's own name spells out its notes, so its path changes whenever its content would.
    """

    midi: str
    mp3: str | None
    png: str

    def paths(self, code: str) -> tuple[str, str | None, str]:
        mp3 = self.mp3 and f"{self.mp3}/{code}.mp3"
        return f"{self.midi}/{code}.mid", mp3, f"{self.png}/{code}.png"
