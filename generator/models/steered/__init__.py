"""Our own network, whose decoder is trained to obey the controls, and its losses."""
