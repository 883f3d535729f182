"""One meaning for each word: genes, changes, lesions, blood counts and test results."""

import lazy_loader

# The names are listed in __init__.pyi, and each module compiles its patterns only if it is used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
