"""From lab results before an index date to the matrix that the trees learn from."""
