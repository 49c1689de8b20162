"""Tunes as they are written, bars as a model sees them, and the slots that link the two."""
