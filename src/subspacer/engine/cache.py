"""Results by key: the latest in memory, and for a stored study, on disk too."""

import io
import logging
import os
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
_SETTINGS = diskcache.DEFAULT_SETTINGS | {"size_limit": DISK_BYTES, "sqlite_synchronous": 0}
_PASSING_TROUBLE = (OSError, sqlite3.OperationalError, diskcache.Timeout)
logger = logging.getLogger(__name__)


class _BytesOnly(diskcache.Disk):
    """Never unpickles a key or a value, and touches no file but the cache's own."""

    def get(self, key: object, raw: bool) -> str:
        return key if isinstance(key, str) else ""

    def fetch(self, mode: int, filename: str, value: object, read: bool) -> object:
        if mode == diskcache.core.MODE_BINARY and self._owns(filename):
            return super().fetch(mode, filename, value, read)
        return value

    def remove(self, file_path: str) -> None:
        if self._owns(file_path):
            super().remove(file_path)

    def _owns(self, filename: str) -> bool:
        path = Path(self._directory, filename).resolve()
        return path.is_relative_to(self._directory) and path.suffix == ".val" and path.is_file()


class _UntrustedFolder(diskcache.Cache):
    """A cache folder may come from someone else, so what it holds is only ever read as data."""

    def __init__(self, folder: Path) -> None:
        folder = folder.resolve()
        if (folder / diskcache.core.DBNAME).is_symlink():
            raise ValueError("the cache's database is a link to another file")
        if os.path.expandvars(folder) != str(folder):
            raise OSError("diskcache would expand the variable in this path, and write elsewhere")
        super().__init__(str(folder), timeout=1, disk=_BytesOnly, **_SETTINGS)

    def reset(self, key: str, value: object = diskcache.ENOVAL, update: bool = True) -> object:
        """diskcache makes an attribute or an SQL pragma of every stored setting. Ours hold."""
        counter = key in diskcache.core.METADATA
        if not counter and key not in _SETTINGS:
            raise ValueError(f"the cache holds the unknown setting {key!r}")
        return super().reset(key, value if counter else _SETTINGS[key], update)


class Cache:
    """Anything in here can be recomputed, so trouble with the disk only ever costs time."""

    def __init__(self, folder: Path | None = None, prefix: str = "") -> None:
        self._memory: LRUCache[str, Arrays] = LRUCache(
            MEMORY_BYTES, lambda arrays: 400 + sum(array.nbytes for array in arrays)
        )
        self._folder, self._prefix = folder, prefix
        self._disk: diskcache.Cache | None = None
        self._on_disk: set[str] = set()
        if folder is None:
            return
        for _ in range(2):  # A damaged folder is removed by the first try.
            with self._tolerant():
                self._disk = _UntrustedFolder(folder)
                stored = (key for key in self._disk if key.startswith(prefix))
                self._on_disk = {key.removeprefix(prefix) for key in stored}
                break

    @contextmanager
    def _tolerant(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            logger.info("The cache in %s failed.", self._folder, exc_info=True)
            if self._folder and not isinstance(error, _PASSING_TROUBLE):  # Damaged beyond use.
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
    try:
        while buffer.tell() < len(stored) - 4:
            arrays.append(np.lib.format.read_array(buffer, allow_pickle=False))
    except ValueError:
        logger.info("A cached result is not plain arrays.", exc_info=True)
        return ()
    return tuple(arrays)
