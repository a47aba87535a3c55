"""The one way in which the package compiles a function."""

import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would break the tests for NaN and infinity.
OPTIONS = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}


@cache
def _cache_folder(subpackage: str) -> str:
    """A folder per state of the source, since numba misses a change to a callee's file.

    A kernel may call those of the engine, and those in its own subpackage's *kernels.py.
    """
    package = Path(__file__).parents[1]
    digest = 0
    for source in sorted(
        [*package.glob("engine/*.py"), *package.glob(f"{subpackage}/*kernels.py")]
    ):
        digest = zlib.crc32(source.read_bytes(), digest)
    return str(Path(numba.config.CACHE_DIR or package / "__pycache__", f"cdarel-{digest:08x}"))


class _QuickCache(FunctionCache):
    """Loads machine code without first importing numba's compiler, which takes a quarter second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk where a folder is writable."""
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **OPTIONS)(function)
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_folder(function.__module__.split(".")[1])
    try:
        compiled._cache = _QuickCache(function)
    except RuntimeError:
        pass  # no folder is writable
    finally:
        numba.config.CACHE_DIR = users_folder
    return compiled


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call, which needs no wrapper or cache of its own."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function)


def lean(function: Function) -> Function:
    """A subkernel that skips counting references. Neither it nor a callee may allocate."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, **OPTIONS)(
        function
    )


def inlined(function: Function) -> Function:
    """Copied into each caller: for inner loops, and for thin layers, which cost compile time."""
    return numba.njit(inline="always", **OPTIONS)(function)


class _CompileNotice(event.Listener):
    shown = False

    def on_start(self, started: Any) -> None:
        if not self.shown and started.data["dispatcher"].py_func.__module__.startswith("cdarel."):
            self.shown = True
            print("cdarel: compiling for this machine; later runs use the cache.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        """Nothing to say."""


event.register("numba:compile", _CompileNotice())
