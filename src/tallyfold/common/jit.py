"""The one way in which kernels are compiled."""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_QUICK_START = ("0.68.",)  # `_load` uses numba's internals, so only where it was tested.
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


def _load(store: Any, signature: Any, context: Any) -> Any:
    """Load compiled code without numba's half second of getting ready to compile."""
    rtsys.initialize(context)
    return store._load_overload(signature, context)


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
        if numba.__version__.startswith(_QUICK_START):
            compiled._cache.load_overload = partial(_load, compiled._cache)
    config.CACHE_DIR = chosen
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A step of a kernel's inner loop. Only kernels can call it, and it may not allocate.

    In return its arrays' references are not counted, which can cost more than the step itself.
    """
    return cast(Function, _njit(function, forceinline=True, no_cpython_wrapper=True, _nrt=False))
