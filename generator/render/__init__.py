"""A bar as MIDI, as sound and as a picture. Nothing here imports torch."""
