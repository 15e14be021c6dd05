"""What the coordinator does with the files: plan, merge the summaries, and finish."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from tallyfold.common.errors import InputError
from tallyfold.itemsets.coordinator import Coordinator
from tallyfold.itemsets.counted import Counted
from tallyfold.itemsets.exchange.messages import Message
from tallyfold.itemsets.inputs import load
from tallyfold.itemsets.lattice import ABSENT, subset_links
from tallyfold.itemsets.merges.bounded import bounded_once
from tallyfold.itemsets.planning import is_exact, plan_thresholds
from tallyfold.itemsets.query import UNLIMITED, Query, threshold
from tallyfold.itemsets.results import Itemsets
from tallyfold.itemsets.selection import filtering, select
from tallyfold.itemsets.sites import Description, LocalTree, local_tree_of
from tallyfold.itemsets.ttree import TTree
from tallyfold.itemsets.vocabulary import Item, positions, tuples

_LEVELLED = 0.4
# A plan leaves this share of the threshold unspent, for tiny sites that join later.
_RESERVE = Fraction(1, 25)
# Two sites this large that hold the very same baskets are one file sent twice.
_COINCIDENCE_ROWS = 20


class FileSite:
    """A site known from its summary and answers. It notes the counts that those lack."""

    def __init__(self, summary: Message) -> None:
        self.name, self.summary = summary.site, summary
        self.answered: dict[tuple[Item, ...], int] = {}
        self.missing: list[list[Item]] = []
        try:
            sets = load(summary.itemsets)
        except InputError as fault:
            raise InputError(f"{summary.path}: {fault}") from fault
        counts = np.array(summary.counts, np.int64)
        self._found = Counted(sets.offsets.astype(np.int32), sets.items, counts)
        self._own = self._vocabulary = sets.vocabulary
        if np.any(subset_links(self._found) == ABSENT) or np.any(counts < summary.local_count):
            raise InputError(f"{summary.path} is not a complete summary. Ask for it again.")

    def describe(self) -> Description:
        return Description(self.summary.rows, self.summary.rows, self._own)

    def joined(self, vocabulary: pa.Array) -> Self:
        site = copy.copy(self)
        site._vocabulary = vocabulary
        return site

    def local_tree(self, threshold: int, max_length: int, limit: int) -> LocalTree:
        shared = positions(self._own, self._vocabulary)
        return local_tree_of(self._found, self.summary.rows, self.summary.local_count, shared)

    def next_level(self, known: TTree, threshold: int, limit: int) -> tuple[np.ndarray, np.ndarray]:
        raise InputError("Sites that exchange files return to their data once, not level by level.")

    def follow_up(self, tree: TTree, nodes: np.ndarray) -> tuple[np.ndarray, int]:
        return self.count(tree, nodes), 1

    def count(self, tree: TTree, nodes: np.ndarray) -> np.ndarray:
        asked = tuples(*tree.itemsets(nodes), self._vocabulary)
        self.missing += [list(items) for items in asked if items not in self.answered]
        return np.array([self.answered.get(items, 0) for items in asked])


def plan(rows: Sequence[int], support: Fraction) -> list[int]:
    """A local count for each site, from the sites' numbers of baskets alone."""
    min_count = threshold(support, sum(rows))
    return plan_thresholds(rows, min_count - int(min_count * _RESERVE), _LEVELLED)


def open_sites(paths: Iterable[Path]) -> list[FileSite]:
    """The sites that these summaries and answers describe. A folder stands for those in it."""
    messages = [Message.read(file) for path in paths for file in _files(path)]
    seen: dict[object, Message] = {}
    for message in messages:
        if message.kind == "request":
            raise InputError(f"{message.path} is a request. Give summaries and answers here.")
        marks: list[object] = [message.checksum]
        if message.kind == "summary":
            marks += [message.site.casefold(), (message.data,)][
                : 1 + (message.rows >= _COINCIDENCE_ROWS)
            ]
        for mark in marks:
            if seen.setdefault(mark, message) is not message:
                raise InputError(
                    f"{message.path} repeats {seen[mark].path}: the same site or the same data. "
                    "Leave one out, or give different sites different names (--site)."
                )
    sites = {message.site: FileSite(message) for message in messages if message.kind == "summary"}
    if not sites:
        raise InputError("There is no summary among these files. Give every site's summary.")
    first = next(iter(sites.values())).summary
    for message in messages:
        if message.kind == "answer":
            _add_answer(sites.get(message.site), message)
        elif (message.support, message.max_length) != (first.support, first.max_length):
            raise InputError(
                f"{message.path} does not match {first.path}: they were made with different "
                "--min-support or --max-length. Have one summarised again."
            )
    return list(sites.values())


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted([*path.glob("*.summary.json"), *path.glob("*.answer.json")])


def _add_answer(site: FileSite | None, answer: Message) -> None:
    if site is None:
        raise InputError(f"{answer.path} is from {answer.site}, whose summary is not given.")
    if answer.data != site.summary.data:
        raise InputError(
            f"{answer.path} is stale: it answers for other data than {site.summary.path} "
            "summarises. Leave it out and merge again."
        )
    site.answered.update(zip(map(tuple, answer.itemsets), answer.counts, strict=True))


def to_summarise_again(sites: Sequence[FileSite]) -> list[Message]:
    """As few summaries as must be made again for an exact merge, with their new local counts."""
    summaries = [site.summary for site in sites]
    rows, counts = [one.rows for one in summaries], [one.local_count for one in summaries]
    planned = plan(rows, summaries[0].support)
    min_count, again = threshold(summaries[0].support, sum(rows)), []
    while not is_exact(counts, rows, min_count):
        site = max(range(len(sites)), key=lambda i: min(counts[i], rows[i] + 1) - planned[i])
        counts[site] = planned[site]
        again.append(replace(summaries[site], local_count=planned[site]))
    return again


def _merge(sites: Sequence[FileSite]) -> tuple[Coordinator, Counted]:
    if again := to_summarise_again(sites):
        raise InputError(
            f"{again[0].path} was mined at too high a count for an exact merge. "
            "`tallyfold exchange merge` says how to make it again."
        )
    for site in sites:
        site.missing.clear()
    first = sites[0].summary
    task = Coordinator(sites, first.support, max_length=first.max_length or UNLIMITED)
    return task, bounded_once(task).counted()


def requests(sites: Sequence[FileSite]) -> list[Message]:
    """A request for each site that has counts to give which are not known yet."""
    _merge(sites)
    return [
        replace(site.summary, kind="request", itemsets=list(site.missing), counts=[])
        for site in sites
        if site.missing
    ]


def finish(sites: Sequence[FileSite], kind: str = "all", min_length: int = 1) -> Itemsets:
    first = sites[0].summary
    query = Query(first.support, kind=kind, min_length=min_length)
    if kind != "all" and first.max_length:
        raise InputError(f"Summaries made with --max-length cannot tell which itemsets are {kind}.")
    task, merged = _merge(sites)
    if waiting := [site for site in sites if site.missing]:
        names = ", ".join(site.name for site in waiting[:5]) + ", ..." * (len(waiting) > 5)
        raise InputError(
            f"Answers are missing or stale for {len(waiting)} of {len(sites)} sites: {names}. "
            "Give their answers, or run `tallyfold exchange merge` for new requests."
        )
    found, whole = select(query, filtering(lambda *_: merged), task.rows, task.baskets, np.zeros(0))
    return Itemsets(found, task.vocabulary, task.rows, task.traffic, task.names, whole)
