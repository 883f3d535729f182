"""The analyses and figures of Abelson et al., where the default model differs from them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, ["case_control_plots", "validation_plots"]
)
