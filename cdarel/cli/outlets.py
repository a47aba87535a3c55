"""Standard output and error for a command that must know whether all of its text arrived."""

import errno
import io
import os
from typing import Any, TextIO


class Outlet(io.RawIOBase):
    """Writes all that it is given. After a failure, which it keeps, it drops the rest.

    Python's own unbuffered streams lose the end of a partial write in silence.
    """

    def __init__(self, stream: TextIO | None) -> None:
        """Python gives a stream that was closed before it started as None."""
        self.failure: OSError | None = None
        self.raises = False  # whether the failure also ends the command
        self._raw = stream and open(stream.fileno(), "wb", buffering=0, closefd=False)  # noqa: SIM115
        self.name = stream.name if stream else "<closed>"
        self._encoding = stream.encoding if stream else "utf-8"

    def text(self) -> TextIO:
        return io.TextIOWrapper(self, self._encoding, "backslashreplace", write_through=True)

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest and not self.failure:
                written = self._raw.write(rest) if self._raw else None
                if written is None:
                    code = errno.EAGAIN if self._raw else errno.EBADF
                    raise OSError(code, os.strerror(code))
                rest = rest[written:]
        except OSError as error:
            self.failure = error
            if self.raises:
                raise
        return len(data)

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return bool(self._raw and self._raw.isatty())

    def fileno(self) -> int:
        return self._raw.fileno() if self._raw else super().fileno()
