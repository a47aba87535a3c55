"""Names for the arrays that the package passes around.

They tell the reader an array's kind. The checker is not asked to tell kinds apart, because NumPy's
annotations misjudge too many results, such as a weighted bincount.
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]
Flags: TypeAlias = NDArray[Any]
