"""One meaning for each word: genes, changes, lesions, blood counts and test results."""
