"""A prepared data set: a folder of Parquet tables, and a note of where they came from."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    import pandas as pd

# The tables that each format of source is prepared as.
TABLES = {
    "mutagenesis": ["molecules", "atoms", "bonds"],
    "musk": ["molecules", "conformations"],
    "baskets": ["baskets"],
}


@dataclass(frozen=True)
class Prepared:
    """`missing` says why the full files could not be had, and what to do about it.

    The tables are then the bundled ones, which may have fewer columns, or else empty.
    """

    folder: Path
    origin: str  # downloaded, bundled or missing
    missing: str | None
    credit: str
    counts: dict[str, int]
    sha256: dict[str, str]

    @classmethod
    def open(cls, about: Path) -> Self:
        """`about` is the note, which lies beside the tables."""
        return cls(about.parent, **json.loads(about.read_bytes()))

    @property
    def origins(self) -> dict[str, dict[str, Any]]:
        """What a file of runs records of its data."""
        facts = ("origin", "credit", "counts", "sha256")
        return {self.folder.name: {name: getattr(self, name) for name in facts}}

    def path(self, table: str) -> Path:
        return self.folder / f"{table}.parquet"

    def table(self, table: str) -> "pd.DataFrame":
        import pandas as pd

        return pd.read_parquet(self.path(table))


def origins_of_files(paths: Iterable[Path]) -> dict[str, dict[str, Any]]:
    """As `Prepared.origins`, for a user's own files."""
    return {str(path): {"origin": "own", "sha256": {str(path): sha256_of(path)}} for path in paths}


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
