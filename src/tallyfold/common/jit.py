"""The one way in which kernels are compiled.

numba does not notice when a cached kernel's helper changes in another file. So a kernel calls only
kernels of its own file, which a test checks, and the intrinsics, whose text names the cache.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_INTRINSICS = f"{zlib.crc32(Path(__file__).with_name('intrinsics.py').read_bytes()):08x}"


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, and cache outside the installed package."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # numba reads this setting only here, so other packages' kernels never see the change.
    chosen = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = str(
        Path(chosen or platformdirs.user_cache_dir("tallyfold"), _INTRINSICS)
    )  # type: ignore[attr-defined]
    with suppress(RuntimeError):  # Nowhere to write: compile in each process instead.
        compiled.enable_caching()
    numba.config.CACHE_DIR = chosen  # type: ignore[attr-defined]
    return cast(Function, compiled)
