"""Finding, caching and splitting bars for training."""
