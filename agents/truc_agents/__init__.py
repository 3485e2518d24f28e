"""Agents for Truc: playing, training, solving and judging them."""

import lazy_loader

# The names in __init__.pyi are imported when first used, so that only training waits for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
