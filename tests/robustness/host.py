"""Uses an offloading library from an interpreter that has no OpenMP of its own, on several threads."""

import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor

library = ctypes.CDLL(sys.argv[1])


def add(start: int) -> int:
    value = ctypes.c_int(start)
    library.add_on_device(ctypes.byref(value))
    return value.value


with ThreadPoolExecutor(4) as pool:
    print(list(pool.map(add, range(4))))
