"""Bars and what can be measured on them, in pure NumPy."""
