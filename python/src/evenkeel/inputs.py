"""Lists, arrays and data frames as JSON. Frames are known by their methods, so that no such library is a dependency."""

import csv
import io
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import IO, Any, Protocol
from uuid import UUID

from evenkeel.results import Json


class Frame(Protocol):
    """A DataFrame of pandas or Polars."""

    @property
    def columns(self) -> Any: ...

    def __getitem__(self, column: str, /) -> Any: ...


Rows = Iterable[Any] | Frame
Upload = str | os.PathLike[str] | bytes | Mapping[Any, Any] | Rows


def plain(value: Any) -> Any:
    """The value in JSON's types, with None for every kind of missing value."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal | UUID):
        return str(value)
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, Iterable) and not isinstance(value, bytes) and not is_frame(value):
        return [plain(item) for item in value]
    raise TypeError(f"a {type(value).__name__} can't be sent here; give text, a number, or a list or dict of them")


def encode(value: Any) -> bytes:
    """Half a surrogate pair, which UTF-8 can't hold, becomes JSON's escape for it."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="backslashreplace")


def is_frame(value: object) -> bool:
    return hasattr(value, "columns")


def column_of(frame: Any, name: str) -> list[Any]:
    if name not in frame.columns:
        raise ValueError(f"the frame has no column named {name!r}; it has {list(frame.columns)}")
    return plain(frame[name])


def texts_of(texts: Any, column: str | None = None) -> list[Any]:
    if is_frame(texts):
        return column_of(texts, column or (texts.columns[0] if len(texts.columns) == 1 else "text"))
    if column is not None:
        raise ValueError("`column` names a column of a DataFrame, and the texts are not one")
    return [texts] if isinstance(texts, str) else plain(texts)


def records_of(frame: Any, names: Sequence[str]) -> list[Json]:
    rows = zip(*(column_of(frame, name) for name in names), strict=True)
    return [{name: cell for name, cell in zip(names, row, strict=True) if cell is not None} for row in rows]


def pairs_of(pairs: Any, required: Sequence[str], optional: Sequence[str]) -> list[Any]:
    """A tuple holds the fields in their order. A frame's other columns are not sent."""
    if is_frame(pairs):
        return records_of(pairs, [*required, *(name for name in optional if name in pairs.columns)])
    names = [*required, *optional]
    rows = plain(pairs)
    return [dict(zip(names[: len(row)], row, strict=True)) if isinstance(row, list) else row for row in rows]


@contextmanager
def body_of(data: Any) -> Iterator[tuple[IO[bytes], str]]:
    """An upload and its media type. A file is streamed as it is, for the server to read."""
    if isinstance(data, str | os.PathLike):
        with Path(data).expanduser().open("rb") as file:
            yield file, "application/octet-stream"
    elif isinstance(data, bytes):
        yield io.BytesIO(data), "application/octet-stream"
    elif hasattr(data, "read"):
        raise TypeError("give a file's path or its bytes, since an open file can't always be sent again")
    elif is_frame(data):
        content, media_type = frame_body(data)
        yield io.BytesIO(content), media_type
    else:
        yield io.BytesIO(encode(plain(data))), "application/json"


def frame_body(frame: Any) -> tuple[bytes, str]:
    """A flat frame goes as a table, which may then have a row for each item."""
    names = list(frame.columns)
    records = records_of(frame, names)
    if any(isinstance(cell, list | dict) for record in records for cell in record.values()):
        return b"\n".join(map(encode, records)), "application/x-ndjson"
    table = io.StringIO()
    writer = csv.DictWriter(table, names)
    writer.writeheader()
    writer.writerows(records)
    return table.getvalue().encode(), "text/csv"
