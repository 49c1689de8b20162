"""The stages of a build: read, encode, decode, render, publish."""
