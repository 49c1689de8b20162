"""Controls, grids and their measures, as functions of arrays. Nothing here knows a network."""
