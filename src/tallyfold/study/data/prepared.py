"""A prepared data set: a folder of Parquet tables, and a note of where they came from."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    import pandas as pd

ABOUT = "about.json"


@dataclass(frozen=True)
class Prepared:
    """`missing` says why the full files could not be had, and what to do about it.

    The tables are then the bundled ones, which may have fewer columns, or there are none.
    """

    folder: Path
    origin: str  # downloaded, bundled or missing
    missing: str | None
    credit: str
    counts: dict[str, int]
    sha256: dict[str, str]

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(folder, **json.loads((folder / ABOUT).read_bytes()))

    def path(self, table: str) -> Path:
        return self.folder / f"{table}.parquet"

    def table(self, table: str) -> "pd.DataFrame":
        import pandas as pd

        return pd.read_parquet(self.path(table))
