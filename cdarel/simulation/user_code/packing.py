"""Sending a study, with the researcher's own functions, to workers."""

import functools
import io
from collections.abc import Callable
from pickle import PicklingError
from typing import Any

import cloudpickle

from cdarel.support.errors import CdarelError


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        """A cached function would travel by name, which a worker cannot find in a script."""
        if isinstance(thing, _CACHED):
            return _cached, (thing.__wrapped__, thing.cache_parameters())
        return super().reducer_override(thing)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(**parameters)(function)


_CACHED: Any = type(_cached(len, {}))


def pack(thing: Any) -> bytes:
    """As bytes, a task carries all it needs, so that any worker can take it over."""
    buffer = io.BytesIO()
    try:
        _Pickler(buffer).dump(thing)
    except (PicklingError, TypeError) as error:
        raise CdarelError(
            f"Your function cannot be sent to workers: {error}. Open files and the like inside it."
        ) from error
    return buffer.getvalue()
