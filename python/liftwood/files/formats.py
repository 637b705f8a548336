"""Which format a file has, and its bytes."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path

import pyarrow as pa

from liftwood.errors import LiftwoodError
from liftwood.files.options import option


class Format(Enum):
    TEXT = "delimited text"
    JSON_LINES = "JSON Lines"
    PARQUET = "Parquet"
    ARROW = "Arrow"


SUFFIXES = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), Format.TEXT),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), Format.JSON_LINES),
    **dict.fromkeys((".parquet", ".pq"), Format.PARQUET),
    **dict.fromkeys((".arrow", ".feather", ".ipc", ".arrows"), Format.ARROW),
}
_GZIP_MAGIC = b"\x1f\x8b"
_MAGIC = {b"PAR1\x15": Format.PARQUET, b"ARROW1\0": Format.ARROW, b"\xff\xff\xff\xff": Format.ARROW}
_ARCHIVE_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh91AY")


def table_suffix(path: Path) -> str:
    """The suffix that names the format: `.csv` for `A.CSV.GZ`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def means_tabs(path: Path) -> bool:
    return table_suffix(path) in (".tsv", ".tab")


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def input_format(path: Path) -> Format:
    start = first_bytes(path)
    if start.startswith(_ARCHIVE_MAGIC):
        raise LiftwoodError(f"{path} is a workbook or an archive. Save or unpack it as CSV or Parquet.")
    by_content = (found for magic, found in _MAGIC.items() if start.startswith(magic))
    return next(by_content, SUFFIXES.get(table_suffix(path), Format.TEXT))


def output_format(path: Path) -> Format:
    found = SUFFIXES.get(table_suffix(path))
    if found is None or (path.suffix.lower() == ".gz" and found in (Format.PARQUET, Format.ARROW)):
        raise LiftwoodError(
            f"Cannot tell what format to write from the name {path}. "
            "End it in .csv, .tsv or .jsonl (each may add .gz), .parquet or .arrow."
        )
    return found


@contextmanager
def open_utf8(path: Path, encoding: str | None) -> Iterator[pa.NativeFile]:
    compression = "gzip" if first_bytes(path).startswith(_GZIP_MAGIC) else None
    with pa.input_stream(path, compression=compression) as stream:
        yield pa.transcoding_input_stream(stream, encoding, "utf-8") if encoding else stream


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn what the system and Arrow raise about `path` into a LiftwoodError."""
    try:
        yield
    except UnicodeError as error:
        raise LiftwoodError(
            f"{path} is not in the expected encoding ({error}). "
            f"Name its encoding with {option('encoding')}, such as cp1252 or utf-16."
        ) from error
    except (OSError, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or f"it is damaged or cut short ({str(error).strip()})"
        raise LiftwoodError(f"Cannot read {path}: {reason}.") from error
