"""The options that say how to read baskets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from tallyfold.common import checks
from tallyfold.common.errors import InputError

LAYOUTS = ("baskets", "table", "one-hot")


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file or a frame whose shape leaves it open. docs/files.md explains each."""

    id_column: str | None = None
    item_column: str | None = None
    layout: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.layout is not None:
            checks.one_of("layout", self.layout, LAYOUTS)
        if self.id_column is not None and self.item_column in (None, self.id_column):
            raise InputError("An id column needs another column for the items (--item-column).")
        if self.layout and self.item_column is not None:
            raise InputError("Give either a layout or the columns of a long table, not both.")

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        if unknown := options.keys() - cls.__dataclass_fields__.keys():
            raise TypeError(f"There is no option {min(unknown)!r}.")
        return cls(**options)

    @property
    def columns(self) -> list[str]:
        return [str(name) for name in (self.id_column, self.item_column) if name is not None]
