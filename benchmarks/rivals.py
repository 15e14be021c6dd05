"""Record the predictions of Weka's relational learners on the DARA study's folds.

This is the stage behind `snakemake rivals`. It needs what `benchmarks.weka` needs.
"""

import numpy as np

from benchmarks.weka import arff_cell, arff_kind, java, read_arff
from tallyfold.common.errors import InputError
from tallyfold.common.writing import write_table
from tallyfold.study.dara.datasets import DataSet, open_data
from tallyfold.study.dara.protocols import Repeat
from tallyfold.study.job import Job, log, run
from tallyfold.study.rows import tidy

_J48 = "weka.classifiers.trees.J48"
# Each rival's class and options. All else is Weka's default.
RIVALS = {
    # Its default would skip a nominal attribute of over 20 values, as the atom type is.
    "relaggs": (
        "weka.classifiers.meta.FilteredClassifier",
        ["-F", "weka.filters.unsupervised.attribute.RELAGGS -C 100", "-W", _J48],
    ),
    "citation-knn": ("weka.classifiers.mi.CitationKNN", ["-R", "2", "-C", "4"]),
    "mi-wrapper": ("weka.classifiers.mi.MIWrapper", ["-W", _J48]),
}


def to_relational_arff(data: DataSet, multi_instance: bool) -> str:
    """A line for each record, with its child rows in one relational attribute.

    A multi-instance learner takes an id, a bag and a class and nothing else. So it gets the target
    table's own columns repeated in each row of the bag.
    """
    [bags], own = data.records.tables.values(), data.records.target.to_numpy(float)
    arities = [len(column.levels or ()) for column in bags.columns.values()]
    rows = np.column_stack([column.values for column in bags.columns.values()]).astype(float)
    outer = own
    if multi_instance:
        rows, arities = np.hstack([rows, own.repeat(bags.sizes, 0)]), arities + [0] * own.shape[1]
        outer = np.arange(len(own), dtype=float)[:, None]
    outer_kind = arff_kind(len(own) if multi_instance else 0)
    lines = [
        "@relation records",
        *(f"@attribute r{i} {outer_kind}" for i in range(outer.shape[1])),
        "@attribute bag relational",
        *(f"@attribute x{i} {arff_kind(arity)}" for i, arity in enumerate(arities)),
        "@end bag",
        f"@attribute class {arff_kind(len(data.class_names))}",
        "@data",
    ]
    for record, bag in enumerate(np.split(rows, bags.offsets[1:-1])):
        inner = "\\n".join(",".join(map(arff_cell, row)) for row in bag.tolist())
        cells = [*map(arff_cell, outer[record].tolist()), f'"{inner}"', str(data.classes[record])]
        lines.append(",".join(cells))
    return "\n".join(lines) + "\n"


def main(job: Job) -> None:
    """One line: each record's fold, and the class predicted for it when that fold was held out."""
    settings, (data, missing, _) = job.settings, open_data(job)
    if data is None:
        raise InputError(f"Recording needs the full data. {missing}")
    name, options = RIVALS[settings["method"]]
    records = read_arff(to_relational_arff(data, multi_instance=".mi." in name))
    folds, predicted = np.empty((2, len(data.classes)), int)
    for number, fold in enumerate(Repeat(data, settings["folds"], settings["seed"]).folds):
        train = java("weka.core.Instances")(records)
        for record in fold.test[::-1].tolist():
            train.delete(record)
        model = java("weka.classifiers.Classifier").forName(name, options)
        model.buildClassifier(train)
        for record in fold.test.tolist():
            unlabelled = records.instance(record).copy()
            unlabelled.setClassMissing()
            folds[record], predicted[record] = number, model.classifyInstance(unlabelled)
        log.info("Fold %d of %d", number + 1, settings["folds"])
    line = {
        "data": settings["name"],
        "method": settings["method"],
        "seed": settings["seed"],
        "weka": str(java("weka.core.Version").VERSION).strip(),
        "folds": " ".join(map(str, folds)),
        "predicted": " ".join(map(str, predicted)),
    }
    write_table(tidy([line]), job.output("line"))
    log.info("Accuracy: %.1f%%", 100 * np.mean(predicted == data.classes))


if __name__ == "__main__":
    run(main)
