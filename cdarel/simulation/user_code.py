"""Loading a researcher's index from a file, and noticing when its code changes."""

import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from pickle import PicklingError
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import cloudpickle
import joblib

from cdarel.support.errors import CdarelError

_INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
_INSTALLED.append(Path(__file__).parents[1])


def load_function(reference: str, folder: Path) -> Any:
    """`reference` is "file.py:function", with the file looked for in `folder`."""
    file, _, name = reference.rpartition(":")
    path = folder / file
    if not file or not path.is_file():
        raise CdarelError(
            f'Cannot find the index {reference!r}. Write "file.py:function", with the file in '
            f"{folder.resolve()}."
        )
    if str(path.parent.resolve()) not in sys.path:
        sys.path.append(str(path.parent.resolve()))
    # Not imported as a module, so that the function travels to workers by value.
    namespace: dict[str, Any] = {"__name__": "cdarel_user_index", "__file__": str(path)}
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), namespace)
    except Exception as error:
        raise CdarelError(f"Running {path} failed: {type(error).__name__}: {error}") from error
    if name not in namespace:
        raise CdarelError(f"{path} defines no function {name!r}.")
    return namespace[name]


def fingerprint(function: Any) -> str:
    """A digest of the function's code and of the user's code and data that it refers to."""
    try:
        cloudpickle.dumps(function)
    except (PicklingError, TypeError) as error:
        raise CdarelError(
            f"Your index cannot be sent to workers: {error}. Open files and the like inside it."
        ) from error
    return hashlib.sha256("\0".join(_parts(function, set())).encode()).hexdigest()


def _is_users(file: str | None) -> bool:
    return file is not None and not any(map(Path(file).is_relative_to, _INSTALLED))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _parts(thing: Any, seen: set[int]) -> Iterator[str]:
    if isinstance(thing, FunctionType | type | ModuleType):
        if id(thing) in seen:
            return
        seen.add(id(thing))
    inner: Any = []
    if isinstance(thing, CodeType):
        yield thing.co_code.hex()
        inner = [thing.co_names, thing.co_consts]
    elif isinstance(thing, FunctionType) and _is_users(thing.__code__.co_filename):
        # Where the file lies is no part of its code.
        names = [n for n in _names(thing.__code__) if n in thing.__globals__ and n != "__file__"]
        used = [thing.__globals__[name] for name in names]
        enclosed = [cell.cell_contents for cell in thing.__closure__ or ()]
        inner = [thing.__code__, thing.__defaults__, thing.__kwdefaults__, enclosed, used]
    elif isinstance(thing, ModuleType):
        file = getattr(thing, "__file__", None)
        yield Path(file).read_bytes().hex() if file and _is_users(file) else thing.__name__
    elif isinstance(thing, type):
        yield thing.__name__
        methods = (getattr(value, "__func__", value) for value in vars(thing).values())
        inner = [m for m in methods if isinstance(m, FunctionType | int | float)]
    elif isinstance(thing, partial):
        inner = [thing.func, thing.args, thing.keywords]
    elif isinstance(thing, MethodType):
        inner = [thing.__func__, thing.__self__]
    elif hasattr(thing, "__wrapped__"):
        inner = [thing.__wrapped__]
    elif isinstance(thing, dict | list | tuple):
        inner = thing.items() if isinstance(thing, dict) else thing
    elif isinstance(thing, set | frozenset):
        inner = sorted(thing, key=repr)  # its own order differs between processes
    elif callable(thing):
        yield getattr(thing, "__name__", "")
        if not hasattr(thing, "__name__"):
            inner = [type(thing), getattr(thing, "__dict__", None)]
    elif type(thing).__module__ in ("cdarel_user_index", "__main__"):
        inner = [type(thing), getattr(thing, "__dict__", None)]
    else:
        yield joblib.hash(thing)
    for part in inner:
        yield from _parts(part, seen)
