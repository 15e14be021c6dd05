"""`tallyfold.RelationalClassifier` with its defaults. It is no part of the slides."""

import numpy as np

from tallyfold.study.dara.fold import Fold, Method
from tallyfold.study.dara.plan import ADDITION, Setting


def classify(fold: Fold, classes: np.ndarray, setting: Setting) -> np.ndarray:
    # Imported here, since the workflow reads the registry of methods each time that it starts.
    from tallyfold.relational.models.classifier import RelationalClassifier

    data = fold.data
    model = RelationalClassifier(
        data.database, data.database.key, cutoff=data.cutoff, random_state=fold.seed
    )
    return model.fit(data.target.iloc[fold.train], classes).predict(data.target.iloc[fold.test])


CLASSIFIER = Method("RelationalClassifier", ADDITION, classify, supervised=True, predicts=True)
