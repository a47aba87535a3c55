"""Reads what is left of a damaged SQLite file with one table, by its documented format."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from cdarel.support.parallel import with_progress

PAGE_BYTES = 4096
# In the file's header, the number of pages; in a page's, its kind and its number of rows.
_PAGE_COUNT, _TABLE_LEAF, _ROW_COUNT = slice(28, 32), b"\x0d", slice(3, 5)
_MOST_ROWS_A_PAGE = 64


def legible_rows(
    damaged: Path, first_page: bytes, scratch: Path, progress: bool
) -> Iterator[tuple]:
    """`first_page`, of a sound file, supplies the header and the schema. Text comes as bytes.

    In a copy, each page of rows takes the place of the table's root in turn. So damage to one
    page, even to one that leads to the others, costs only the rows that it held.
    """
    header, copy = bytearray(first_page), shutil.copyfile(damaged, scratch / "copy")
    header[_PAGE_COUNT] = bytes(4)  # SQLite then goes by the file's size
    with damaged.open("rb") as source, copy.open("r+b", buffering=0) as file:
        pages, count = (
            iter(partial(source.read, PAGE_BYTES), b""),
            copy.stat().st_size // PAGE_BYTES,
        )
        for page in with_progress(pages, "Salvaging", count, progress):
            if not page.startswith(_TABLE_LEAF):
                continue
            file.seek(0)
            file.write(header + page)
            with closing(sqlite3.connect(copy)) as connection:
                connection.text_factory = bytes
                for row in range(min(int.from_bytes(page[_ROW_COUNT]), _MOST_ROWS_A_PAGE)):
                    with suppress(sqlite3.DatabaseError):
                        yield from connection.execute(
                            "SELECT * FROM replications LIMIT 1 OFFSET ?", [row]
                        )
