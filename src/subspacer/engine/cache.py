"""Results by key: the latest in memory, and for a stored study, on disk too."""

import io
import shutil
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import diskcache
import numpy as np
from cachetools import LRUCache

Arrays = tuple[np.ndarray, ...]
MEMORY_BYTES = 500_000_000
DISK_BYTES = 2_000_000_000
_DISK_TROUBLE = (OSError, sqlite3.Error, diskcache.Timeout)


class _BytesOnly(diskcache.Disk):
    """A cache folder that came from someone else must not be able to run code."""

    def fetch(self, mode: int, filename: str, value: bytes, read: bool) -> bytes:
        pickled = mode == diskcache.core.MODE_PICKLE
        return b"" if pickled else super().fetch(mode, filename, value, read)


class Cache:
    """Anything in here can be recomputed, so trouble with the disk only ever costs time."""

    def __init__(self, folder: Path | None = None, prefix: str = "") -> None:
        self._memory: LRUCache[str, Arrays] = LRUCache(
            MEMORY_BYTES, lambda arrays: 400 + sum(array.nbytes for array in arrays)
        )
        self._folder, self._prefix = folder, prefix
        self._disk: diskcache.Cache | None = None
        self._on_disk: set[str] = set()
        for _ in range(2 if folder else 0):
            with self._tolerant():
                self._disk = diskcache.Cache(
                    str(folder),
                    timeout=1,
                    disk=_BytesOnly,
                    size_limit=DISK_BYTES,
                    sqlite_synchronous=0,
                )
                stored = (key for key in self._disk if key.startswith(prefix))
                self._on_disk = {key.removeprefix(prefix) for key in stored}
                break

    @contextmanager
    def _tolerant(self) -> Iterator[None]:
        try:
            yield
        except _DISK_TROUBLE as error:
            if type(error) is sqlite3.DatabaseError and self._folder:  # Damaged beyond use.
                self._disk, self._on_disk = None, set()
                shutil.rmtree(self._folder, ignore_errors=True)

    def __contains__(self, key: str | None) -> bool:
        return key in self._memory or key in self._on_disk

    def get(self, key: str) -> Arrays | None:
        if key in self._memory:
            return self._memory[key]
        if key in self._on_disk and self._disk is not None:
            with self._tolerant():
                if arrays := _unpack(self._disk.get(self._prefix + key)):
                    self._remember(key, arrays)
                    return arrays
        return None

    def _remember(self, key: str, arrays: Arrays) -> None:
        with suppress(ValueError):  # Larger than the whole cache.
            self._memory[key] = arrays

    def put(self, results: Mapping[str, Arrays]) -> None:
        for key, arrays in results.items():
            self._remember(key, arrays)
        if self._disk is not None and results:
            with self._tolerant(), self._disk.transact():
                for key, arrays in results.items():
                    self._disk.set(self._prefix + key, _pack(arrays))
                    self._on_disk.add(key)

    def close(self) -> None:
        if self._disk is not None:
            self._disk.close()


def _pack(arrays: Arrays) -> bytes:
    buffer = io.BytesIO()
    for array in arrays:
        np.save(buffer, array, allow_pickle=False)
    return zlib.crc32(buffer.getbuffer()).to_bytes(4) + buffer.getvalue()


def _unpack(stored: object) -> Arrays:
    if not isinstance(stored, bytes) or zlib.crc32(stored[4:]).to_bytes(4) != stored[:4]:
        return ()
    buffer, arrays = io.BytesIO(stored[4:]), []
    while buffer.tell() < len(stored) - 4:
        arrays.append(np.load(buffer))
    return tuple(arrays)
