"""Opening users' data as sites: in memory, on disk once that is full, or on Dask workers."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tallyfold.common.errors import InputError
from tallyfold.common.threads import thread_map
from tallyfold.itemsets.inputs import Reading, load_for
from tallyfold.itemsets.query import Query
from tallyfold.itemsets.sites import Site, Source

# Sites read from files stay in memory up to this many bytes of baskets; the rest wait on disk.
RESIDENT_BYTES = 128 << 20


def open_site(
    name: str, data: Any, query: Query, how: Reading, miner: str, threads: int = 1
) -> Site:
    try:
        baskets, rows = load_for(query, data, how, threads)
    except InputError as fault:
        if isinstance(data, str | os.PathLike):
            raise
        raise type(fault)(f"{name}: {fault}") from fault
    return Site(baskets, miner, name, rows)


def _named(sites: Iterable[Any] | Mapping[str, Any]) -> list[tuple[str, Any]]:
    """A site is named by its key, its path or its number."""
    if isinstance(sites, Mapping):
        named = [(str(name), data) for name, data in sites.items()]
    else:
        named = [
            (os.fspath(data) if isinstance(data, str | os.PathLike) else f"site {number}", data)
            for number, data in enumerate(sites, 1)
        ]
    paths = Counter(
        Path(data).resolve() for _, data in named if isinstance(data, str | os.PathLike)
    )
    for path, times in paths.most_common(1):
        if times > 1:
            raise InputError(f"{path} is given {times} times. Its baskets would count as often.")
    return named


def _anchored(data: Any) -> Any:
    here = isinstance(data, str | os.PathLike) and Path(data).exists()
    return Path(data).absolute() if here else data


@contextmanager
def hosted(
    sites: Iterable[Any] | Mapping[str, Any],
    query: Query,
    how: Reading,
    miner: str,
    threads: int,
    client: Any,
    progress: Callable[[str, int, int], None],
) -> Iterator[Sequence[Source]]:
    named = _named(sites)
    if client is not None:
        from tallyfold.itemsets.cluster import RemoteSite

        progress("reading on the workers", 0, 0)
        # A worker would look for a relative path in its own folder, and may find another file.
        named = [(name, _anchored(data)) for name, data in named]
        yield [
            RemoteSite(
                name, client, client.submit(open_site, name, data, query, how, miner, pure=False)
            )
            for name, data in named
        ]
        return
    if not any(isinstance(data, str | os.PathLike) for _, data in named):
        yield thread_map(lambda site: open_site(*site, query, how, miner), named, threads)
        return
    with TemporaryDirectory(prefix="tallyfold-") as folder:
        opened, held = [], 0
        for number, (name, data) in enumerate(named):
            progress("reading", number, len(named))
            site = open_site(name, data, query, how, miner, threads)
            held += site.baskets.items.nbytes + site.baskets.offsets.nbytes
            if held > RESIDENT_BYTES:
                site.spill(Path(folder, str(number)))
            opened.append(site)
        yield opened
