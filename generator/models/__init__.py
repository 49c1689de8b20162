"""The networks, their checkpoints, users' own models, and what is measured on them."""
