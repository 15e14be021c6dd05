"""Small pieces of the sentences that findings are written in."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tallyfold.study.report.findings import Claim, Verdict
from tallyfold.study.statistics import Tester


def listed(words: Iterable[str], joiner: str = "and") -> str:
    """As in "a, b and c"."""
    *first, last = list(words) or [""]
    return f"{', '.join(first)} {joiner} {last}" if first else last


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tally(claims: Sequence[Claim], source: str) -> str:
    """As in "Of the thesis's 4 claims, 3 are reproduced and 1 is reproduced in part."."""
    counts = Counter(claim.verdict for claim in claims)
    words = {each: f"reproduced {each}" for each in (Verdict.ONLY_LEAKING, Verdict.PART_LEAKING)}
    parts = [
        f"{counts[verdict]} {'is' if counts[verdict] == 1 else 'are'} {words.get(verdict, verdict)}"
        for verdict in Verdict
        if counts[verdict]
    ]
    return f"Of {source} {counted(len(claims), 'claim')}, {listed(parts)}."


def number_of_tests(tester: Tester) -> str:
    return (
        f"The study made {counted(len(tester), 'paired test')} at p = {tester.alpha:g}, with no "
        f"correction for their number. If there were no true difference anywhere, "
        f"{len(tester) * tester.alpha:,.1f} of them would be expected to pass."
    )
