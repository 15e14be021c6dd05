"""Helpers that the study's tests share."""

from tallyfold.study.config import read_yaml
from tallyfold.study.data import download, prepare
from tallyfold.study.job import Job
from tallyfold.study.shipped import ROOT

SOURCES = read_yaml(ROOT / "config/sources.yaml")


def prepared_folder(source, folder, mirror=None):
    """Prepare a source as the workflow does: from `mirror`, or else from the bundled tables."""
    files, raw, receipt = SOURCES[source]["files"], folder / "raw", folder / f"{source}.json"
    settings = {"files": files, "raw": raw, "mirror": mirror, "offline": True, "fatal": False}
    settings["obstacle"] = download.obstacle(files, raw, mirror, offline=True)
    download.main(Job({}, {"receipt": [receipt]}, settings))
    prepare.main(Job({"receipt": [receipt]}, {"tables": [folder / source]}, SOURCES[source]))
    return folder / source
