"""The core's messages as rows of a DataFrame.

A message travels in small pieces. Spark 3.5 limits an Arrow batch only by its number of rows, so this is
what bounds an executor's memory whatever the size of a message.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Message = tuple[int, Any]
"""A key, and bytes or a buffer."""

SCHEMA = "key long, address int, place long, last boolean, piece binary"
"""`address` hashes to the key's reducer. `place` orders the pieces, and `last` ends a message."""

_PIECE_BYTES = 16 << 10
_BATCH_BYTES = 4 << 20
_PLACE_BITS = 36


def _spark_hash(values: NDArray[np.uint32]) -> NDArray[np.int32]:
    """Spark's `hash` of an int: 32-bit MurmurHash3 with the seed 42."""

    def rotated(words: Any, bits: int) -> Any:
        return (words << np.uint32(bits)) | (words >> np.uint32(32 - bits))

    mixed = rotated(values * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
    words = (rotated(mixed ^ np.uint32(42), 13) * np.uint32(5) + np.uint32(0xE6546B64)) ^ np.uint32(4)
    for bits, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        words = (words ^ (words >> np.uint32(bits))) * np.uint32(factor)
    return np.asarray(words).view(np.int32)


@cache
def addresses(partitions: int) -> NDArray[np.int32]:
    """For each partition, an int that `repartition` sends there.

    Hashing the keys themselves would often give one reducer two heavy keys and another none.
    """
    for doublings in count(4):
        reached = _spark_hash(np.arange(partitions << doublings, dtype=np.uint32)) % partitions
        found, first = np.unique(reached, return_index=True)
        if len(found) == partitions:
            break
    return first.astype(np.int32)


def to_batches(messages: Iterable[Message], sender: int, reducers: int) -> Iterator[pa.RecordBatch]:
    place = sender << _PLACE_BITS
    for group in _groups(messages):
        sizes = np.array([len(message) for _, message in group], np.int64)
        pieces = np.maximum(1, -(-sizes // _PIECE_BYTES))
        rows, lasts = int(pieces.sum()), np.cumsum(pieces) - 1
        lengths = np.full(rows, _PIECE_BYTES)
        lengths[lasts] = sizes - (pieces - 1) * _PIECE_BYTES
        offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
        data = b"".join(message for _, message in group)
        keys = np.repeat(np.array([key for key, _ in group], np.int64), pieces)
        columns = {
            "key": keys,
            "address": addresses(reducers)[keys % reducers],
            "place": np.arange(place, place + rows, dtype=np.int64),
            "last": np.isin(np.arange(rows), lasts),
            "piece": pa.Array.from_buffers(
                pa.binary(), rows, [None, pa.py_buffer(offsets), pa.py_buffer(data)]
            ),
        }
        yield pa.RecordBatch.from_pydict(columns)
        place += rows


def _groups(messages: Iterable[Message]) -> Iterator[list[Message]]:
    group, size = [], 0
    for message in messages:
        group.append(message)
        size += len(message[1])
        if size >= _BATCH_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def from_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[Message]:
    """The pieces must come in order. A message that lies within one batch is not copied."""
    begun: list[Any] = []
    for batch in batches:
        if not len(batch):
            continue
        pieces, keys = batch["piece"], batch["key"].to_pylist()
        _, offset_buffer, data = pieces.buffers()
        width = np.int64 if pa.types.is_large_binary(pieces.type) else np.int32
        offsets = np.frombuffer(offset_buffer, width, len(pieces) + 1, pieces.offset * width().itemsize)
        start = int(offsets[0])
        for row in np.flatnonzero(batch["last"].to_numpy(zero_copy_only=False)):
            end = int(offsets[row + 1])
            yield keys[row], b"".join([*begun, data[start:end]]) if begun else data[start:end]
            begun, start = [], end
        if start < offsets[-1]:
            begun.append(data[start : int(offsets[-1])])


def from_rows(rows: Iterable[Any]) -> list[tuple[int, bytes]]:
    """The messages in collected rows."""
    messages, begun = [], []
    for row in rows:
        begun.append(row.piece)
        if row.last:
            messages.append((row.key, b"".join(begun)))
            begun = []
    return messages
