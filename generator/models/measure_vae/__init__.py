"""The paper's network, and the two recipes that train it: `paper` and `plain`."""
