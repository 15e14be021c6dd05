"""A SQLite database as related tables. Its declared foreign keys say how they are linked."""

import sqlite3
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from tallyfold.common.errors import InputError
from tallyfold.common.reading import find_column

SUFFIXES = (".sqlite", ".sqlite3", ".db")


class _Link(NamedTuple):
    table: str
    columns: list[str]
    parent: str
    keys: list[str]


def read_sqlite(path: Path, name: str) -> pa.Table:
    """One table or view, without its blobs. A column of mixed types becomes text."""
    with _connected(path) as database:
        name = find_column(_tables(database), name, path, "table")
        cursor = database.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
        names = [column[0] for column in cursor.description]
        columns = list(zip(*cursor.fetchall(), strict=True)) or [()] * len(names)
    arrays = {name: _array(values) for name, values in zip(names, columns, strict=True)}
    return pa.table({name: array for name, array in arrays.items() if array is not None})


def describe_sqlite(path: Path, target: str, key: str | None = None) -> dict[str, Any]:
    """The description that `load` takes.

    A table is a child of the table nearest the target that it points to. Its other foreign keys
    are look-ups, but never into the target, where they would fetch other records' labels.
    """
    with _connected(path) as database:
        tables = _tables(database)
        target = find_column(tables, target, path, "table")
        links = [link for table in tables for link in _links(database, table, tables)]
        primary = _primary_key(database, target)
    inward = [link for link in links if link.parent == target != link.table]
    keys = {link.keys[0] for link in inward if len(link.keys) == 1} or set(primary)
    if key is None and len(keys) != 1:
        raise InputError(f"Cannot tell which column of {target!r} is its key. Name it with --key.")
    root: dict[str, Any] = {"database": str(path), "target": target, "key": key or min(keys)}

    def lookups(table: str, passed: set[str], record_key: str) -> list[dict[str, Any]]:
        found = []
        for link in links:
            if link.table != table or link.parent in passed:
                continue
            pairs = list(zip(link.columns, link.keys, strict=True))
            if len(pairs) > 1:  # Such as (molecule, atom number), which a look-up can follow.
                pairs = [pair for pair in pairs if pair != (record_key, record_key)]
            if len(pairs) != 1:
                raise _composite(link)
            below = lookups(link.parent, passed | {link.parent}, record_key)
            column, far = pairs[0]
            found.append({"table": link.parent, "key": far, "columns": [column], "lookups": below})
        return found

    root["lookups"] = lookups(target, {target}, root["key"])
    placed, waiting = {target}, deque([(target, root)])
    while waiting:
        parent, node = waiting.popleft()
        below = [link for link in links if link.parent == parent and link.table not in placed]
        times = Counter(link.table for link in below)
        for link in below:
            if len(link.columns) > 1:
                raise _composite(link)
            parent_key = node["key"] if node is root else node.setdefault("id", link.keys[0])
            if link.keys[0].casefold() != parent_key.casefold():
                raise InputError(
                    f"Table {link.table!r} points to {parent}.{link.keys[0]}, not to its key "
                    f"{parent_key!r}. Describe the tables in a YAML file."
                )
            column = link.columns[0]
            child: dict[str, Any] = {"table": link.table, "key": column}
            child["lookups"] = lookups(link.table, {target, parent, link.table}, column)
            name = link.table if times[link.table] == 1 else f"{link.table}_by_{column}"
            node.setdefault("children", {})[name] = child
            placed.add(link.table)
            waiting.append((link.table, child))
    return root


def _composite(link: _Link) -> InputError:
    return InputError(
        f"Table {link.table!r} points to {link.parent!r} with several columns "
        f"({', '.join(link.columns)}). Join them in a view, and describe the tables in a YAML file."
    )


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            yield database
    except sqlite3.Error as fault:
        raise InputError(f"Cannot read {path}: {fault}.") from fault


def _tables(database: sqlite3.Connection) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name"
    return [name for (name,) in database.execute(query) if not name.startswith("sqlite_")]


def _primary_key(database: sqlite3.Connection, table: str) -> list[str]:
    query = "SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk"
    return [name for (name,) in database.execute(query, [table])]


def _links(database: sqlite3.Connection, table: str, tables: list[str]) -> Iterator[_Link]:
    query = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY -id, seq'
    rows = database.execute(query, [table]).fetchall()
    for number in dict.fromkeys(row[0] for row in rows):
        _, parents, columns, keys = zip(*(row for row in rows if row[0] == number), strict=True)
        parent = find_column(
            tables, parents[0], f"A foreign key of {table!r} is broken: it", "table"
        )
        far = list(keys) if all(keys) else _primary_key(database, parent)
        if len(far) != len(columns):
            raise InputError(f"A foreign key of {table!r} matches no primary key of {parent!r}.")
        yield _Link(table, list(columns), parent, far)


def _array(values: tuple[Any, ...]) -> pa.Array | None:
    kinds = set(map(type, values)) - {type(None)}
    if bytes in kinds:
        return None
    if str not in kinds:
        return pa.array(values, pa.int64() if kinds == {int} else pa.float64())
    return pa.array([None if value in (None, "") else str(value) for value in values], pa.string())
