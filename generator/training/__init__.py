"""Batches, losses and the loop that turns a corpus into a checkpoint."""
