"""What the itemset commands write and print when they finish."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tallyfold.itemsets.results.itemsets import Itemsets
    from tallyfold.itemsets.results.rules import Rules

SHOWN = 10


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _spelled(items: Iterable[object]) -> str:
    """Plain where that is unambiguous, and safe for a terminal."""
    texts = map(str, items)
    return ", ".join(
        text
        if text.isprintable() and "," not in text
        else json.dumps(text, ensure_ascii=not text.isprintable())
        for text in texts
    )


def _draw(result: Itemsets | Rules, picture: Path | None) -> None:
    """Before anything is printed, as a closed pipe ends the command."""
    if picture:
        from tallyfold.itemsets.results.plots import save_plot

        save_plot(result.plot(), picture)


def _deliver(result: Itemsets | Rules, output: Path | None, picture: Path | None) -> None:
    if len(result) > SHOWN:
        print(
            f"  ... and {len(result) - SHOWN:,} more" + ". Save them with -o FILE." * (not output)
        )
    for path in filter(None, (output, picture)):
        print(f"Wrote {path}")


def deliver_itemsets(
    found: Itemsets, output: Path | None, picture: Path | None, by_site: bool
) -> None:
    if output:
        found.save(output, by_site)
    _draw(found, picture)
    where = f" at {counted(len(found.sites), 'site')}" if found.sites else ""
    print(f"{counted(len(found), 'itemset')} in {counted(found.rows, 'basket')}{where}")
    if found.sites:
        traffic = found.traffic
        print(
            f"The merge sent {counted(traffic.counts_sent, 'count')} "
            f"({counted(traffic.bytes_sent, 'byte')}) in {counted(traffic.rounds, 'round')}"
        )
    if len(found):
        print(f"{'count':>12} {'support':>8}  items")
    for items, count in found.sorted(SHOWN):
        print(f"{count:>12,} {count / found.rows:>8.2%}  {_spelled(items)}")
    _deliver(found, output, picture)


def deliver_rules(rules: Rules, output: Path | None, picture: Path | None) -> None:
    if output:
        rules.save(output)
    _draw(rules, picture)
    print(counted(len(rules), "rule"))
    if len(rules):
        print(f"{'support':>9} {'confidence':>10} {'lift':>8}  rule")
    for rule in rules.to_arrow()[:SHOWN].to_pylist():
        print(
            f"{rule['support']:>9.2%} {rule['confidence']:>10.1%} {rule['lift']:>8.2f}  "
            f"{_spelled(rule['antecedent'])} -> {_spelled(rule['consequent'])}"
        )
    _deliver(rules, output, picture)
