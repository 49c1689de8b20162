"""Writing files without ever harming the ones that are already there."""
