"""Tunes how the server's process holds its memory."""

import ctypes
import gc
import platform

import psutil

M_ARENA_MAX = -8  # from glibc's malloc.h
MADV_COLLAPSE = 25  # from Linux's mman-common.h, since 6.1; earlier kernels refuse it
HUGE_PAGE = 2**21


def limit_arenas() -> None:
    """With an arena for each thread, what an evicted index frees is of no use to the next one."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 2)


def settle_heap() -> None:
    """Call it once the code and the model are loaded, which stay for good."""
    gc.collect()
    gc.freeze()  # The garbage collector need not walk them during requests.
    gc.set_threshold(20_000)  # A single request makes more objects than the default of 2,000.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)  # Gives back what loading them took.
        _use_huge_pages()


def _use_huge_pages() -> None:
    """A recall touches megabytes once each, and on a virtual machine each new page is slow."""
    madvise = ctypes.CDLL(None).madvise
    madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    for area in psutil.Process().memory_maps(grouped=False):
        # A sparse area, such as a thread's stack, would only take more memory.
        if area.path in ("[anon]", "[heap]") and area.rss > area.size * 0.8:
            start, end = (int(address, 16) for address in area.addr.split("-"))
            for page in range(start + -start % HUGE_PAGE, end - HUGE_PAGE + 1, HUGE_PAGE):
                madvise(page, HUGE_PAGE, MADV_COLLAPSE)
