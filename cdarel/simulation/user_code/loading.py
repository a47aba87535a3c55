"""Loading a researcher's own functions from files."""

import ast
import builtins
import functools
import sys
import threading
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from cdarel.support.errors import CdarelError, check_type

PACKAGE_PREFIX = "cdarel_user_"
Functions = Mapping[str, Callable[..., Any]]


class Source(NamedTuple):
    path: str
    text: bytes
    is_package: bool


class FolderCode:
    """The Python files of a folder, as the modules of a package that one study alone sees.

    So two studies may each have a `helpers.py`, and `sys.path` stays as it is. Workers get the
    text as it was when the study was made, and need no copy of the files.
    """

    def __init__(self, folder: Path, sources: dict[str, Source] | None = None) -> None:
        self.folder, self.sources = folder, sources or {"": Source(str(folder), b"", True)}
        # The same name in every process, which numba's cache of the user's functions relies on.
        self._package = f"{PACKAGE_PREFIX}{zlib.crc32(bytes(folder)):x}"
        self._modules, self._lock = dict[str, ModuleType](), threading.RLock()

    def __reduce__(self) -> tuple:
        return FolderCode, (self.folder, self.sources)

    def read(self, path: Path) -> str:
        """Take in a file and the siblings that it imports, and return its module's name."""
        name = path.stem.replace(".", "_")
        self.sources.setdefault(name, Source(str(path), path.read_bytes(), False))
        self.siblings(name, self.tree(name).body)
        return name

    def tree(self, name: str) -> ast.Module:
        return ast.parse(self.sources[name].text, self.sources[name].path)

    def siblings(self, name: str, statements: list[ast.stmt]) -> set[str]:
        """The folder's modules that these statements of a module import, however indirectly."""
        found, waiting = set(), list(self._imports(name, statements))
        while waiting:
            if (other := waiting.pop()) and other not in found and self._find(other):
                found.add(other)
                waiting += [other.rpartition(".")[0], *self._imports(other, self.tree(other).body)]
        return found

    def load(self, name: str) -> ModuleType:
        with self._lock:
            parent, _, child = name.rpartition(".")
            package = self.load(parent) if name else None
            if name not in self._modules:
                try:
                    self._execute(name)
                except BaseException:
                    del self._modules[name]
                    raise
                if package:
                    setattr(package, child, self._modules[name])
            return self._modules[name]

    def _execute(self, name: str) -> None:
        full, (path, text, is_package) = f"{self._package}.{name}".rstrip("."), self.sources[name]
        spec = ModuleSpec(full, None, origin=path, is_package=is_package)
        module = self._modules[name] = sys.modules[full] = module_from_spec(spec)
        own_import = {"__import__": functools.partial(self._import, name)}
        vars(module).update(__file__=path, __builtins__=vars(builtins) | own_import)
        exec(compile(text, path, "exec", dont_inherit=True), vars(module))

    def _import(
        self,
        importer: str,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        """The `import` statement of the folder's modules."""
        own = self._resolve(importer, name, level)
        if own not in self.sources or (not level and _is_reserved(name)):
            return builtins.__import__(name, globals, locals, fromlist or (), level)
        module = self.load(own)
        for part in fromlist or ():
            if (inner := f"{own}.{part}".lstrip(".")) in self.sources and not hasattr(module, part):
                self.load(inner)
        return module if fromlist else self.load(own.partition(".")[0])

    def _resolve(self, importer: str, name: str, level: int) -> str:
        if not level:
            return name
        package = importer if self.sources[importer].is_package else importer.rpartition(".")[0]
        return resolve_name("." * level + name, f"folder.{package}".rstrip(".")).partition(".")[2]

    def _imports(self, importer: str, statements: Iterable[ast.stmt]) -> Iterator[str]:
        for node in (inner for statement in statements for inner in ast.walk(statement)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = self._resolve(importer, node.module or "", node.level)
                yield from (base, *(f"{base}.{alias.name}".lstrip(".") for alias in node.names))

    def _find(self, name: str) -> bool:
        if name in self.sources or _is_reserved(name):
            return not _is_reserved(name)
        place = self.folder.joinpath(*name.split("."))
        for path in (place / "__init__.py", place.with_name(f"{place.name}.py")):
            if path.is_file():
                self.sources[name] = Source(str(path), path.read_bytes(), path.parent == place)
                # A plain folder on the way to a module is a package too.
                while (parent := name.rpartition(".")[0]) and not self._find(parent):
                    self.sources[name := parent] = Source(str(self.folder), b"", True)
                return True
        return False


def _is_reserved(name: str) -> bool:
    """A file of the user's does not stand in for these."""
    return (top := name.partition(".")[0]) == "cdarel" or top in sys.stdlib_module_names


class FileFunction:
    def __init__(self, code: FolderCode, module: str, name: str) -> None:
        self.code, self.module, self.name = code, module, name
        self.load()

    def __reduce__(self) -> tuple:
        """A worker that cannot load the file fails as it unpacks, and not in each replication."""
        return FileFunction, (self.code, self.module, self.name)

    def load(self) -> Any:
        return getattr(self.code.load(self.module), self.name, None)

    def __call__(self, *arguments: Any) -> Any:
        return self.load()(*arguments)


class Loader:
    """Turns what a design names into functions. Files are looked for in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._codes = folder, dict[Path, FolderCode]()

    def functions(self, key: str, given: Any, taken: Collection[str]) -> Functions:
        check_type(key, given, Mapping | None, 'functions by name, as in {"mine": "file.py:mine"}')
        functions = {}
        for name, function in (given or {}).items():
            check_type(f"A name in {key}", name, str, "text")
            if name in taken:
                raise CdarelError(f"{name!r} in {key} is a built-in name. Choose another.")
            functions[name] = self._from_file(function) if isinstance(function, str) else function
            if not callable(functions[name]):
                raise CdarelError(f'{name!r} in {key} must be a function, or "file.py:function".')
        return functions

    def _from_file(self, reference: str) -> FileFunction:
        file, _, name = reference.rpartition(":")
        path = (self._folder / file).resolve()
        if not file or not path.is_file():
            raise CdarelError(
                f'Cannot find {reference!r}. Write "file.py:function", with the file in '
                f"{self._folder.resolve()}."
            )
        code = self._codes.setdefault(path.parent, FolderCode(path.parent))
        try:
            function = FileFunction(code, code.read(path), name)
        except (Exception, SystemExit) as error:
            raise CdarelError(f"Running {path} failed: {type(error).__name__}: {error}") from error
        if not callable(function.load()):
            raise CdarelError(f"{path} defines no function {name!r}.")
        return function
