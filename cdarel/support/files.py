"""Writing files whole or not at all, never over another unasked, and opening them again."""

import json
import os
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cdarel.support.errors import CdarelError, check_flag
from cdarel.version import __version__

PathLike = str | os.PathLike[str]


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise CdarelError(f"Expected the path of a file or folder, not {type(path).__name__}.")
    if "\0" in str(found := Path(path)):
        raise CdarelError(f"The path {str(found)!r} holds a null character, which no name may.")
    return found


def check_free(paths: Iterable[Path], overwrite: bool, inputs: Iterable[object] = ()) -> None:
    """Refuse a path that holds an input, or that holds anything unless `overwrite`."""
    check_flag("overwrite", overwrite)
    sources = [Path(source) for source in inputs if isinstance(source, str | os.PathLike)]
    for path in paths:
        blocker = next((parent for parent in path.parents if parent.is_file()), None)
        if blocker:
            raise CdarelError(f"{blocker} is a file, not a folder. Choose another place.")
        if not path.exists():
            continue
        if path.is_dir():
            raise CdarelError(f"{path} is a folder, not a file. Choose another name.")
        if any(source.exists() and path.samefile(source) for source in sources):
            raise CdarelError(f"{path} is one of the inputs. Choose another place for the results.")
        if not overwrite:
            raise CdarelError(
                f"{path} exists already. Choose another place, or replace it with --overwrite "
                "(overwrite=True in Python)."
            )


def write_files(contents: Mapping[Path, str | bytes], overwrite: bool = False) -> None:
    """Write every file aside first, so that a failure leaves none of them changed."""
    check_free(contents, overwrite)
    drafts = {path: path.with_name(f".{uuid.uuid4().hex}.part") for path in contents}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path].write_bytes(content.encode() if isinstance(content, str) else content)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise CdarelError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        for draft in drafts.values():
            if draft.exists():
                draft.unlink()


def read_stored(path: Path, kind: str, version: int) -> dict[str, Any]:
    """A JSON document whose format is "cdarel-<kind>", in `version` or an earlier one."""
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise CdarelError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError:
        document = None
    if not isinstance(document, dict) or document.get("format") != f"cdarel-{kind}":
        raise CdarelError(f"{path} is not a whole {kind} file that cdarel wrote.")
    if document.get("format_version") not in range(1, version + 1):
        raise CdarelError(
            f"{path} has format version {document.get('format_version')}, and cdarel "
            f"{__version__} reads versions up to {version}. Upgrade cdarel."
        )
    return document
