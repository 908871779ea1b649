"""Sketches for which a process has no room in memory, kept in a file that has no name.

In the database they lie on small pages, which are slow to read. This file is mapped, so the kernel
keeps as much of it in memory as it can spare.
"""

import mmap
import os
import weakref
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from numpy.typing import NDArray

Sketches = NDArray[np.uint64]
"""A row for each 64 bits and a column for each passage, since numpy is slow along a short axis."""


class SketchFile:
    """It holds pieces of one shape, each known by its first passage."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._shapes: dict[int, tuple[int, ...]] = {}
        self._mapped: Sketches = np.zeros(0, np.uint64)

    @cached_property
    def _descriptor(self) -> int:
        with TemporaryFile(dir=self._folder) as file:
            descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, descriptor)
        return descriptor

    def get(self, start: int) -> Sketches | None:
        if start not in self._shapes:
            return None
        rows, columns = self._shapes[start]
        return self._mapped[start * rows : (start + columns) * rows].reshape(rows, columns)

    def put(self, start: int, sketches: Sketches, column: int = 0) -> None:
        """A piece, or some columns of one that is here. If the disk refuses, the piece is lost."""
        rows, columns = self._shapes.pop(start, sketches.shape)
        try:
            for row, numbers in enumerate(sketches):
                at = (start * rows + row * columns + column) * numbers.itemsize
                if os.pwrite(self._descriptor, numbers.tobytes(), at) < numbers.nbytes:
                    return
            if len(self._mapped) < (start + columns) * rows:
                whole = mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ)
                self._mapped = np.frombuffer(whole, np.uint64, len(whole) // 8)
        except OSError:
            return
        self._shapes[start] = rows, columns
