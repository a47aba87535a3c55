"""The one way in which the package compiles a function."""

import signal
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.core.errors import NumbaError

from cdarel.support.parallel import checkpoint, counting_steps

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would break the tests for NaN and infinity.
OPTIONS = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
_PACKAGE = Path(__file__).parents[1]


def kernel(function: Function, allocates: bool = True) -> Function:
    """Compile on first use, release the GIL, and cache on disk where a folder is writable."""
    # numba names its cache files after the function, and misses a change to a callee's file.
    function.__qualname__ += f"_{_source_digest():08x}"
    options = {"nogil": True, "no_cfunc_wrapper": True, "_nrt": allocates, **OPTIONS}
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        dispatcher = numba.njit(**options)(function)
    if dispatcher is not function:  # as it is under NUMBA_DISABLE_JIT
        dispatcher.compile = _outliving_the_cache(dispatcher)
    return dispatcher


def nonallocating_kernel(function: Function) -> Function:
    """A kernel that is `nonallocating`."""
    return kernel(function, allocates=False)


def subkernel(function: Function, allocates: bool = True, copied: bool = False) -> Function:
    """Compile a function that only kernels call, which needs no wrapper or cache of its own."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": allocates}
    return numba.njit(forceinline=copied, **options, **OPTIONS)(function)


def nonallocating(function: Function) -> Function:
    """A subkernel that skips counting references, so it compiles and runs faster.

    It may not allocate, nor get an array back from a callee.
    """
    return subkernel(function, allocates=False)


def always_inlined(function: Function) -> Function:
    """`nonallocating`, and copied into each caller by LLVM, which is quicker at it than numba."""
    return subkernel(function, allocates=False, copied=True)


def inlined(function: Function) -> Function:
    """Copied into each caller: for inner loops, and for thin layers, which cost compile time."""
    return numba.njit(inline="always", **OPTIONS)(function)


@cache
def _source_digest() -> int:
    """Of all that a kernel may call: the engine, and every *kernels.py."""
    sources = sorted([*_PACKAGE.glob("engine/*.py"), *_PACKAGE.rglob("*kernels.py")])
    return zlib.crc32(b"".join(source.read_bytes() for source in sources))


def _outliving_the_cache(dispatcher: Any) -> Callable[[Any], Any]:
    """The dispatcher's `compile`, for which a damaged or unwritable cache file is only a miss."""
    compile_or_load = dispatcher.compile

    def attempt(signature: Any) -> Any:
        try:
            return compile_or_load(signature)
        except OSError:
            # If it was the saving that failed, the machine code is at hand by now.
            return compile_or_load(signature)

    def compile_anyway(signature: Any) -> Any:
        with counting_steps("Compiling", "passes") as meter, _Compilation(bool(meter)).watching():
            try:
                return attempt(signature)
            except NumbaError:
                raise
            except Exception:  # unpickling a damaged file can raise anything
                _discard_cache(dispatcher)
                return attempt(signature)

    return compile_anyway


def _discard_cache(dispatcher: Any) -> None:
    if folder := dispatcher.stats.cache_path:
        for path in Path(folder).glob(f"*.{dispatcher.__qualname__}-*.nb?"):
            with suppress(OSError):
                path.unlink()


class _Compilation(event.Listener):
    """Announces that this thread compiles, and lets it stop between the compiler's passes.

    A worker thread hears no Ctrl-C. The main thread may hear it inside a callback of LLVM, which
    would swallow it, so there it is put off until the next pass.
    """

    def __init__(self, counts_passes: bool) -> None:
        """Within other work that is being counted, the passes only keep its clock going."""
        self._thread, self._interrupted = threading.current_thread(), False
        self._steps_per_pass = int(counts_passes)

    @contextmanager
    def watching(self) -> Iterator[None]:
        usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        with event.install_listener("numba:run_pass", self), ExitStack() as restore:
            if usual and self._thread is threading.main_thread():
                restore.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
                signal.signal(signal.SIGINT, self._put_off)
            yield
        self._hear_interrupt()

    def on_start(self, started: Any) -> None:
        if threading.current_thread() is self._thread:
            _announce_compiling()
            self._hear_interrupt()
            checkpoint(self._steps_per_pass)

    def on_end(self, ended: Any) -> None:
        """The next pass, or the end of `watching`, is soon enough."""

    def _put_off(self, number: int, frame: Any) -> None:
        self._interrupted = True

    def _hear_interrupt(self) -> None:
        if self._interrupted:
            raise KeyboardInterrupt


@cache
def _announce_compiling() -> None:
    with suppress(OSError, ValueError, AttributeError):  # standard error is broken, closed or none
        sys.stderr.write("cdarel: compiling for this machine; later runs use the cache.\n")
