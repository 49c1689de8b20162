"""Whole jobs: `vary`, `figures`, `evaluate`, and `build` with a module for each stage."""
