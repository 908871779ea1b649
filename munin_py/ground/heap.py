"""Giving freed memory back to the system, which glibc does not do unasked."""

import ctypes
import mmap
import sys
from pathlib import Path


def trim_heap() -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def resident_bytes() -> int:
    """Without mapped files. Only Linux says, and only there is the heap trimmed."""
    if sys.platform != "linux":
        return 0
    resident, shared = map(int, Path("/proc/self/statm").read_bytes().split()[1:3])
    return (resident - shared) * mmap.PAGESIZE
