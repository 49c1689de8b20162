"""Scores and diagnoses of a trained model."""
