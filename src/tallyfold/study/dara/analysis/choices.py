"""Where this study departs from the slides, where it fills a gap in them, and why."""

from collections.abc import Iterator, Mapping
from typing import Any

from tallyfold.study.dara.analysis.readings import fitness_label
from tallyfold.study.report.findings import Choice
from tallyfold.study.report.wording import counted

# What the rules give for the headline. They are also the defaults of `tallyfold.DARA`.
RULES = {
    "p": "auto",
    "bins": 10,
    "binning": "quantile",
    "max_clusters": "sqrt",
    "fitness": "balanced",
    "weights": [1, 1],
    "scale": 1,
    "linking": "repeated",
    "initial": "slides",
}


def follows_rules(setting: Mapping[str, Any], *keys: str) -> bool:
    return all(setting[key] == RULES[key] for key in keys or RULES)


def choices(config: Mapping[str, Any]) -> list[Choice]:
    """For the headline. A reason is given only while the config keeps the value that it is for."""
    return [*_departures(config["headline"]), *_gaps(config)]


def _departures(setting: Mapping[str, Any]) -> Iterator[Choice]:
    def departure(question: str, choice: str, reason: str = "The config says so.") -> Choice:
        return Choice(question, choice, reason, departs=True)

    most = {None: None, "sqrt": "the square root of the number of records"}.get(
        setting["max_clusters"], setting["max_clusters"]
    )
    if most:
        yield departure(
            "The slides let K be anything up to the number of components.",
            f"K is at most {most}. A chromosome with more seeds loses some at random.",
            "DBI and GI are best with a cluster for each record, from which J48 learns nothing.",
        )
    yield departure(
        "The slides let a chromosome have a single seed.",
        "It gets a second at random.",
        "DBI is not defined for one cluster.",
    )
    if setting["initial"] != "slides":
        yield departure(
            "The slides give a first chromosome from 1 seed up to one for each component.",
            "It is drawn from 2 to the most that K may be.",
        )
    if setting["linking"] != "repeated":
        yield departure("The slides repeat the linking on components.", "Records are linked once.")
    if setting["fitness"] == "reciprocal":
        yield departure("The slides minimise a linear combination.", "Reciprocals are added.")
    if (setting["crossover"], setting["mutation"]) != (0.25, 0.01):
        yield departure(
            "The slides cross with probability 0.25, and mutate with 0.01.",
            f"They are {setting['crossover']:g} and {setting['mutation']:g}.",
        )
    if setting["learner"] != "j48":
        yield departure(
            "The slides classify with J48.", "A record gets its cluster's majority class."
        )
    if len(setting["k_values"]) != 10:
        yield departure(
            "The slides average K-DARA over ten values of K.",
            f"It is averaged over {len(setting['k_values'])}.",
        )


def _gaps(config: Mapping[str, Any]) -> Iterator[Choice]:
    setting = config["headline"]

    def reason(text: str, *keys: str) -> str:
        return text if follows_rules(setting, *keys) else "The config says so."

    yield Choice(
        "Is the clustering redone for each test record?",
        "Both ways are run: cluster once, and held-out.",
        "The slides say only leave-one-out, and we read that as following one clustering. "
        "SSGA-DARA reads labels, so a test label can then shape its own feature.",
    )
    if any(name.startswith("mutagenesis") for name in config["data"]):
        yield Choice(
            "What is a Mutagenesis row?",
            "A bond with both its atoms, in either order. B3's logP and LUMO are not clustered.",
            "One table then holds all of a molecule's graph. Those two describe the molecule.",
        )
    yield Choice(
        "How many attributes make a term?",
        "The first of 1, 2, 3 and all at which most records share a weighted term with another."
        if setting["p"] == "auto"
        else f"p = {setting['p']}.",
        reason("A term that all records hold, or only one, says nothing about similarity.", "p"),
    )
    yield Choice(
        "How are numbers discretised?",
        f"{setting['bins']} {setting['binning']} bins.",
        reason("Deciles read no labels, and outliers cannot empty them.", "bins", "binning"),
    )
    yield Choice(
        "How are DBI and GI weighted?",
        f"{fitness_label(setting)}. GA-DARA drops GI."
        + " Each sd is over the first, random population." * (setting["fitness"] == "balanced"),
        reason(
            "The slides' formula was not available. Unscaled, DBI varies far more than GI, and the "
            "labels would have no say.",
            "fitness",
            "weights",
        ),
    )
    yield Choice(
        "How far does the reduction link records?",
        f"Up to {setting['scale']:g} × the mean distance to a nearest neighbour.",
        "The slides give no scale. A relative one suits every data set.",
    )
    yield Choice(
        "Which values of K does K-DARA average?",
        f"{', '.join(map(str, setting['k_values']))}.",
        "The slides do not name theirs.",
    )
    yield Choice(
        "How long is the search?",
        f"{setting['population']} chromosomes for {counted(setting['generations'], 'generation')}. "
        "The best ever seen is kept.",
        "The slides give neither number, and a roulette wheel can lose its best.",
    )
    yield Choice(
        "Where does a held-out record go?",
        "To its nearest neighbour's cluster if that is within the scale, else to the nearest seed. "
        "K-DARA takes the nearest centre.",
        "That is how a training record is placed.",
    )
    yield Choice(
        "What is paired in the t-tests?",
        "Runs with the same seed.",
        "Under cluster-once, all of a seed's predictions share one clustering.",
    )
    yield Choice(
        "What counts as about the same?",
        f"A difference within ±{config['margin']:g} points.",
        "A test that finds no difference does not show that there is none.",
    )
