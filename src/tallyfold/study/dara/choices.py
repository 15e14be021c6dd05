"""What the slides leave open, what this study chose, and why."""

from collections.abc import Mapping
from typing import Any

from tallyfold.study.report.findings import Choice


def choices(config: Mapping[str, Any]) -> list[Choice]:
    """The reasons are those of the default config."""
    setting = config["headline"]
    dbi, gi = setting["weights"]
    fitness = {
        "linear": f"1 / ({dbi:g} × DBI + {gi:g} × GI)",
        "reciprocal": f"{dbi:g} / DBI + {gi:g} / GI",
    }[setting["fitness"]]
    most = setting["max_clusters"]
    guard = {None: "No limit", "sqrt": "At most the square root of the record count"}
    return [
        Choice(
            "What is refitted in each fold?",
            "Everything (held-out). Clustering once is run beside it.",
            "SSGA-DARA reads labels, so clustering once lets a test label shape its own feature.",
        ),
        Choice(
            "Which Mutagenesis, and which Musk?",
            "The 188 molecules under four backgrounds, and both Musk sets.",
            "The slides name no version, so none is singled out.",
        ),
        Choice(
            "What is a Mutagenesis row?",
            "A bond with both its atoms, in either order. LogP and LUMO go straight to J48.",
            "One table then holds all of a molecule's graph. Those two describe the molecule.",
        ),
        Choice(
            "How many attributes make a term?",
            f"p = {setting['p']}",
            "1 is the slides' first case and the estimator's default. With all attributes, "
            "nearly every Musk row is a term of its own.",
        ),
        Choice(
            "How are numbers discretised?",
            f"{setting['bins']} {setting['binning']} bins",
            "Deciles are the estimator's default: they read no labels, and outliers cannot "
            "empty them.",
        ),
        Choice(
            "Which values of K does K-DARA average?",
            ", ".join(map(str, setting["k_values"])),
            "The slides say only ten values. The default ones lie on both sides of the guard on K.",
        ),
        Choice(
            "How many clusters may a search find?",
            guard.get(most, f"At most {most}"),
            "DBI and GI are both best with one cluster per record, from which J48 learns nothing.",
        ),
        Choice(
            "How do DBI and GI make a fitness?",
            f"{fitness}. GA-DARA drops GI.",
            "The slides minimise a linear combination, and their text gives no weights.",
        ),
        Choice(
            "How far does the reduction link records?",
            f"Up to {setting['scale']:g} × the mean distance to a nearest neighbour",
            "The slides give no scale. A relative one suits every data set.",
        ),
        Choice(
            "How long is the search?",
            f"{setting['population']} chromosomes for {setting['generations']} generations. The "
            "best ever seen is kept.",
            "The slides give neither number, and a roulette wheel can lose its best.",
        ),
        Choice(
            "Where does a held-out record go?",
            "To its nearest neighbour's cluster if that is within the scale, else to the nearest "
            "seed. K-DARA takes the nearest centre.",
            "That is how a training record is placed.",
        ),
        Choice(
            "What is paired in the t-tests?",
            f"Matching folds of {config['seeds']} × {config['folds']} stratified cross-validation",
            "Leave-one-out gives one accuracy per run. Folds overlap, so the corrected test "
            "stands beside the plain one.",
        ),
        Choice(
            "What counts as about the same?",
            f"An interval of the difference within ±{config['margin']:g} points",
            "A test that finds no difference does not show that there is none.",
        ),
        Choice(
            "Which other relational approaches?",
            "J48 on aggregates, on tf-idf terms, and on the target table's own columns",
            "The slides' text names none. These share DARA's classifier and folds, so only the "
            "summary differs.",
        ),
    ]
