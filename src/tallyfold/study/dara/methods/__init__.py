"""The methods that the study compares. A new one is a file here and a line in `METHODS`."""

from tallyfold.study.dara.methods import baselines, classifier, recorded, slides

METHODS = {
    "majority": baselines.MAJORITY,
    "k": slides.K_DARA,
    "ga": slides.GA_DARA,
    "ssga": slides.SSGA_DARA,
    "swap": slides.SWAP,
    "relaggs": recorded.RELAGGS,
    "citation-knn": recorded.CITATION_KNN,
    "mi-wrapper": recorded.MI_WRAPPER,
    "aggregates": baselines.AGGREGATES,
    "terms": baselines.TERMS,
    "target": baselines.TARGET,
    "classifier": classifier.CLASSIFIER,
}
