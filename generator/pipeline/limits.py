"""What a build accepts. These checks run before any work."""

from generator.analysis.grid import CONTROLS
from generator.errors import LatentPadsError
from generator.music.tune import check_tempo

FEWEST_STEPS, MOST_STEPS = 2, 24
MOST_CELLS = 1_500_000
MOST_JOBS = 256
PAGES_BYTES = 10**9


def check_request(
    steps: int, bars: int, models: int, tempo: float | None, jobs: int | None
) -> None:
    if not FEWEST_STEPS <= steps <= MOST_STEPS:
        raise LatentPadsError(f"--steps must be from {FEWEST_STEPS} to {MOST_STEPS}, not {steps}.")
    if (cells := steps**CONTROLS * bars * models) > MOST_CELLS:
        raise LatentPadsError(
            f"That is {cells:,} cells, and the limit is {MOST_CELLS:,}. Lower --steps or --bars."
        )
    check_tempo(tempo)
    if jobs is not None and not 1 <= jobs <= MOST_JOBS:
        raise LatentPadsError(f"--jobs must be from 1 to {MOST_JOBS}, not {jobs}.")
