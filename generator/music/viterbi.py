"""The Viterbi algorithm, used to follow a key, a beat or a downbeat through a piece."""

from generator.music.bar import Floats


def viterbi_path(gains: Floats, costs: Floats) -> list[int]:
    """The sequence of states with the most `gains[step, state]` less `costs[to, from]`."""
    total, backpointers = gains[0], []
    for gain in gains[1:]:
        candidates = total - costs
        backpointers.append(candidates.argmax(1))
        total = candidates.max(1) + gain
    path = [int(total.argmax())]
    for previous in reversed(backpointers):
        path.append(int(previous[path[-1]]))
    return path[::-1]
