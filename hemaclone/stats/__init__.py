"""The statistics that several analyses share: folds, the AUC, concordance and follow-up."""

import lazy_loader

# The names are listed in __init__.pyi and load on first use, so that numba loads only if needed.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
