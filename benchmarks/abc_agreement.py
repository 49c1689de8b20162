"""Compare the bars read from ABC collections with what abc2midi plays.

    python -m benchmarks.abc_agreement [--show] [--no-staccato] [COLLECTION ...]

abc2midi plays repeats out and writes no bar lines, so a bar agrees when its notes occur anywhere in
abc2midi's performance of that tune: the same pitches at the same ticks, and no other onset within
the bar. Every full bar with notes counts, also those that training leaves out as too quick.
"""

import argparse
import re
import subprocess
import tempfile
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import mido
from generator.formats.fitting import BEAT, Change, Line
from music21.common.pathTools import getCorpusFilePath

from generator.corpus.harvest import phrase_groups
from generator.errors import LatentPadsError
from generator.formats import abc, abc_text, formats
from generator.formats.melody import choose_part
from generator.music.bar import TICK_BEATS, Bar

Onsets = list[tuple[float, int]]
ORNAMENTS = "!(?:trill|roll)!|[~TR]"
TICK_TIMES = [float(beats) for beats in TICK_BEATS]


def without_ornaments_or_swing(tune: str, marks: str) -> str:
    """abc2midi swings a tune whose rhythm is "hornpipe", and plays rolls and trills out."""
    lines = []
    for line in tune.splitlines():
        if not re.match(r"[A-Za-z]:(?![|:])|%", line):
            line = re.sub(rf'("[^"]*")|{marks}', lambda match: match[1] or "", line)
        if not line.startswith("R:"):
            lines.append(line)
    return "\n".join(lines) + "\n"


def performance(tune: str, marks: str) -> Onsets:
    """abc2midi's onsets in quarter notes, with the top note of each chord."""
    with tempfile.TemporaryDirectory() as folder:
        source, played = Path(folder, "tune.abc"), Path(folder, "tune.mid")
        # By default the notes of a chord are spread out in time.
        text = re.sub(r"(?m)^K:.*\n", r"\g<0>%%MIDI chordattack 0\n", tune, count=1)
        source.write_text(without_ornaments_or_swing(text, marks), encoding="utf-8")
        command = ["abc2midi", str(source), "-NGRA", "-NGUI", "-NFER", "-o", str(played)]
        subprocess.run(command, capture_output=True, check=False, timeout=60)
        if not played.exists():
            return []
        midi = mido.MidiFile(played)
    top: dict[int, int] = {}
    for track in midi.tracks:
        now = 0
        for message in track:
            now += message.time
            if message.type == "note_on" and message.velocity:
                top[now] = max(top.get(now, 0), message.note)
    return [(now / midi.ticks_per_beat, top[now]) for now in sorted(top)]


def occurs(bar: Bar, beat: float, played: Onsets) -> bool:
    """Each played onset must be nearest to the tick where the bar has it."""
    notes = bar.notes
    times = [time for time, _ in played]
    for time, pitch in played:
        if pitch != notes[0].pitch:
            continue
        origin = time - TICK_TIMES[notes[0].start] * beat
        heard = played[
            bisect_left(times, origin - 0.02) : bisect_left(times, origin + 4 * beat - 0.02)
        ]
        if len(heard) == len(notes) and all(
            pitch == note.pitch and is_nearest(note.start, (time - origin) / beat)
            for (time, pitch), note in zip(heard, notes, strict=True)
        ):
            return True
    return False


def is_nearest(tick: int, beats: float) -> bool:
    # The margin is abc2midi's rounding to 480ths of a quarter note.
    return abs(TICK_TIMES[tick] - beats) <= min(abs(time - beats) for time in TICK_TIMES) + 0.01


def compare(path: Path, marks: str = ORNAMENTS) -> Iterator[tuple[str, int, str]]:
    """For each bar: the tune's text, the bar's number, and "agrees" or how it fails to."""
    found, data = formats.load(path)
    for text, entry in zip(abc_text.split_tunes(data), abc.read(data), strict=True):
        try:
            with formats.blaming_the_file(found):
                line = Line(choose_part(entry.parse(), None)[0])
        except LatentPadsError:
            continue
        groups = [measures for measures in phrase_groups(line) if measures[0].metre in BEAT]
        played = performance(text, marks) if groups else []
        for measures in groups:
            bar, changes = line.fit(measures)
            if not bar.notes or changes & {Change.PADDED, Change.CUT}:
                continue
            if occurs(bar, float(BEAT[measures[0].metre]), played):
                verdict = "agrees"
            elif Change.CROWDED in changes:
                verdict = "too quick for the ticks"
            else:
                verdict = "differs"
            yield text, measures[0].number, verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("collections", nargs="*", default=["oneills1850", "ryansMammoth"])
    parser.add_argument("--show", action="store_true", help="list the bars that do not agree")
    parser.add_argument(
        "--no-staccato",
        action="store_true",
        help="hide staccato dots from abc2midi too, since it plays A>.B as two even notes",
    )
    options = parser.parse_args()
    marks = rf"{ORNAMENTS}|\." if options.no_staccato else ORNAMENTS
    for collection in options.collections:
        verdicts: Counter[str] = Counter()
        for path in sorted((getCorpusFilePath() / collection).glob("*.abc")):
            for text, number, verdict in compare(path, marks):
                verdicts[verdict] += 1
                if options.show and verdict != "agrees":
                    print(f"{path.name}\t{text.splitlines()[0]}\tbar {number}\t{verdict}")
        share = verdicts["agrees"] / verdicts.total()
        print(f"{collection}: {share:.2%} of {verdicts.total():,} bars agree, {dict(verdicts)}")


if __name__ == "__main__":
    main()
