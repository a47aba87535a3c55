"""Digests of a researcher's code, so that a folder never mixes the results of two versions."""

import ast
import hashlib
import sysconfig
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
import numpy as np
import pandas as pd

from cdarel.simulation.user_code.loading import PACKAGE_PREFIX, FileFunction

_INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
_INSTALLED.append(Path(__file__).parents[2])
_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def fingerprint(function: Any) -> str:
    """By source for a function in a file that the study loaded, and otherwise by bytecode."""
    if isinstance(function, FileFunction):
        return _digest(_source_parts(function))
    return bytecode_fingerprint(function)


def bytecode_fingerprint(function: Any) -> str:
    """Covers the user's code and data that the function refers to. Format 1 stores these."""
    return _digest(
        _parts(function.load() if isinstance(function, FileFunction) else function, set())
    )


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _source_parts(function: FileFunction) -> Iterator[str]:
    """What the function needs of its file, the siblings that this imports, and its tables."""
    code, tree = function.code, function.code.tree(function.module)
    statements, names = _needed(tree.body, function.name)
    yield function.name
    yield from map(_plain_source, statements)
    for sibling in sorted(code.siblings(function.module, statements)):
        yield from (sibling, _plain_source(code.tree(sibling)))
    # A table that the file reads as it loads can change while the source does not.
    namespace = vars(code.load(function.module))
    for value in map(namespace.get, sorted(names)):
        if isinstance(value, np.ndarray | pd.Series | pd.DataFrame):
            yield repr(np.asarray(value).tolist())


def _needed(statements: list[ast.stmt], name: str) -> tuple[list[ast.stmt], set[str]]:
    """Leaves out what only defines names that go unused, so that a file may gain functions."""
    statements = [s for s in statements if not _is_text(s) and not _is_main_guard(s)]
    own = {s.name for s in statements if isinstance(s, _DEFINITIONS)}
    names, bound = {name}, [_only_binds(statement, own) for statement in statements]
    while True:
        kept = [s for s, b in zip(statements, bound, strict=True) if b is None or b & names]
        if (used := names | _names_in(kept)) == names:
            return kept, names
        names = used


def _only_binds(statement: ast.stmt, own: set[str]) -> set[str] | None:
    """The names that a statement defines, or None if it may do more than that."""
    if isinstance(statement, _DEFINITIONS):
        return None if own & _names_in(statement.decorator_list) else {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        names = {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
        return None if "*" in names else names
    if isinstance(statement, ast.Assign) and all(type(t) is ast.Name for t in statement.targets):
        return _names_in(statement.targets)
    return None


def _names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {inner.id for node in nodes for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def _is_text(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"


def _plain_source(node: ast.AST) -> str:
    """Without comments, docstrings or the author's layout."""
    for inner in ast.walk(node):
        if isinstance(inner, _DEFINITIONS | ast.Module):
            inner.body = [statement for statement in inner.body if not _is_text(statement)]
    return ast.unparse(node)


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
    elif type(thing).__module__.startswith((PACKAGE_PREFIX, "__main__")):
        inner = [type(thing), getattr(thing, "__dict__", None)]
    else:
        yield joblib.hash(thing)
    for part in inner:
        yield from _parts(part, seen)
