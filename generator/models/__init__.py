"""The network, its checkpoint file, and decoding in batches."""
