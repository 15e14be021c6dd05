"""Finished runs, kept so that a job can batch many and still compute only what is new."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tallyfold.common.writing import write_text

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

FORMAT = 1
FOLDER = ".finished"
_LIBRARIES = ("numba", "numpy", "scikit-learn")


class Store:
    """One small file of tidy rows per unit of work, named for all that decides those rows."""

    def __init__(self, folder: Path, code: Iterable[Path]) -> None:
        self._folder = folder
        self._code = [FORMAT, sorted(map(file_digest, code)), list(map(version, _LIBRARIES))]

    def get(self, key: Mapping[str, Any]) -> list[Row] | None:
        """The rows kept for `key`, which holds the unit's settings and its data's digest."""
        with suppress(FileNotFoundError, ValueError):  # A power cut can leave an empty file.
            return json.loads(self._path(key).read_bytes())
        return None

    def rows(self, key: Mapping[str, Any], compute: Callable[[], list[Row]]) -> list[Row]:
        """The rows kept for `key`, computed and kept first if need be. Safe from threads."""
        rows = self.get(key)
        if rows is None:
            text = to_json(compute())
            write_text(self._path(key), text)
            rows = json.loads(text)  # So that a fresh row and a kept one have the same types.
        return rows

    def _path(self, key: Mapping[str, Any]) -> Path:
        named = to_json([self._code, key], sort_keys=True).encode()
        return self._folder / f"{hashlib.sha256(named).hexdigest()[:32]}.json"


def to_json(value: Any, **options: Any) -> str:
    """JSON, with numpy's numbers and arrays as Python's."""
    return json.dumps(value, default=lambda array: array.tolist(), **options)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def frame_digest(*frames: "pd.DataFrame") -> str:
    """A digest of names and values, the same whichever file the frames were read from."""
    from pandas.util import hash_pandas_object

    digest = hashlib.sha256()
    for frame in frames:
        digest.update(
            repr([(str(name), str(kind)) for name, kind in frame.dtypes.items()]).encode()
        )
        digest.update(hash_pandas_object(frame, index=False).to_numpy().tobytes())
    return digest.hexdigest()
