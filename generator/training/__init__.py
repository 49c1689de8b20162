"""The loop that turns a corpus and a recipe into a checkpoint."""
