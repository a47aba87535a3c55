"""Reliability of cognitive diagnostic assessments.

The public names are listed in __init__.pyi, and imported when first used, so that the command
starts quickly.
"""

import lazy_loader

from cdarel.version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
