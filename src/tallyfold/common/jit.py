"""The two decorators that compile hot loops with numba, and the cache of compiled code."""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs

from tallyfold.common import numba_internals

Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for use in kernels. They are typed Any so that mypy takes their results for integers.
# With a uint64 index, numba leaves out its test for negative ones, and the loop can be vectorised.
uint64: Any = np.uint64
# numba compiles a function once for each type of argument, so integers are cast to one type.
int64: Any = np.int64

_ROOT = Path(__file__).parents[2]
_njit: Any = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True)


@cache
def _fingerprint(source: Path) -> int:
    """A checksum of a file of kernels, and of those that it imports by `from module import`.

    numba itself would keep a kernel's old code when a helper changes in another file.
    """
    text = source.read_bytes() if source.is_file() else b""
    if not re.search(rb"^@(kernel|inlined|intrinsic)", text, re.MULTILINE):
        return 0
    modules = re.findall(rb"^from (tallyfold[\w.]+) import", text, re.MULTILINE)
    parts = [_fingerprint(_ROOT / f"{module.decode().replace('.', '/')}.py") for module in modules]
    return zlib.crc32(text + repr(parts).encode())


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, and cache outside the installed package."""
    compiled = _njit(function, nogil=True)
    # numba reads this setting only here, so other packages' kernels never see the change.
    config: Any = numba.config
    chosen, version = config.CACHE_DIR, _fingerprint(Path(function.__code__.co_filename))
    config.CACHE_DIR = str(
        Path(chosen or platformdirs.user_cache_dir("tallyfold"), f"{version:08x}")
    )
    with suppress(RuntimeError):  # Nowhere to write: compile in each process instead.
        compiled.enable_caching()
        numba_internals.load_without_compiler(compiled)
    config.CACHE_DIR = chosen
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a small step into each kernel that calls it.

    Python cannot call it, and it may not create arrays.
    """
    options = {"forceinline": True, "no_cpython_wrapper": True, **numba_internals.INLINE_OPTIONS}
    return cast(Function, _njit(function, **options))
