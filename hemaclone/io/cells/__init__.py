"""From a file's bytes to a grid of cells, and from cells to numbers and dates."""
