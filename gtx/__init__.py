"""Find the Ethereum accounts behind sandwich attacks.

Each command has a function here. `__init__.pyi` lists them, and each is imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
