"""Latent Pads: see, hear and debug what a music model's latent space does."""
