"""Reading, splitting and augmenting bars for training."""
