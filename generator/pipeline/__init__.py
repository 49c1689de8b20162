"""The jobs that join a model to a tune: `build`, with a module for each stage, and `vary`."""
