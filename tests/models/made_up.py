"""Users' models whose answers can be worked out by hand."""

import numpy as np

EIGHTHS = np.arange(0, 24, 3)


class Counter:
    """Its latent is (first pitch, minus the number of notes, range, 0, 0). It writes eighths."""

    def encode(self, bars):
        struck = bars >= 0
        first = bars[np.arange(len(bars)), struck.argmax(1)]
        span = bars.max(1) - np.where(struck, bars, 127).min(1)
        return np.stack([first, -struck.sum(1), span, 0 * span, 0 * span], 1).astype(np.float32)

    def decode(self, latents):
        first, minus_count, span = np.rint(latents[:, :3]).T
        bars = np.full((len(latents), 24), -1)
        pitches = (first[:, None] + span[:, None] * (np.arange(8) == 1)).clip(30, 100)
        bars[:, EIGHTHS] = np.where(
            np.arange(8) < np.maximum(-minus_count, 1)[:, None], pitches, -1
        )
        return bars


def counter_with(**changes):
    model = Counter()
    vars(model).update(changes)
    return model
