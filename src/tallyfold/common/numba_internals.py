"""Two shortcuts through parts of numba that are not public, and may change in any release.

They are taken only with a version that the tests have run on. With any other, kernels give the
same answers through numba's public interface, a little more slowly.
"""

from functools import partial
from typing import Any

import numba

TESTED = numba.__version__.startswith("0.68.")

# Counting references to arrays can cost more than a small step itself. `_nrt` turns that off.
INLINE_OPTIONS = {"_nrt": False} if TESTED else {}


def load_without_compiler(dispatcher: Any) -> None:
    """Make a cached kernel load without the half second in which numba prepares its compiler."""
    if TESTED:
        dispatcher._cache.load_overload = partial(_load, dispatcher._cache)


def _load(cache: Any, signature: Any, context: Any) -> Any:
    from numba.core.runtime import rtsys

    rtsys.initialize(context)
    return cache._load_overload(signature, context)
