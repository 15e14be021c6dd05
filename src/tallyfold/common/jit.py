"""The one way in which kernels are compiled.

numba does not notice when a cached kernel's helper changes in another file, so a kernel calls
only kernels of its own file and the intrinsics. A test holds the package to that.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_CACHE = platformdirs.user_cache_dir("tallyfold")


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, and cache outside the installed package."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # numba reads this setting only here, so other packages' kernels never see the change.
    chosen = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = chosen or _CACHE  # type: ignore[attr-defined]
    with suppress(RuntimeError):  # Nowhere to write: compile in each process instead.
        compiled.enable_caching()
    numba.config.CACHE_DIR = chosen  # type: ignore[attr-defined]
    return cast(Function, compiled)
