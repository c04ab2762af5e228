"""Find the Ethereum accounts behind sandwich attacks.

Each command has a function here. `__init__.pyi` lists them, and each is imported on first use.
"""

import logging

import lazy_loader

# The library says nothing unless the program that uses it sets up logging.
logging.getLogger(__name__).addHandler(logging.NullHandler())

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
