"""The workflow's settings: the defaults, overlaid with the user's, and checked before any job."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from jsonschema import ValidationError

from tallyfold.common import checks
from tallyfold.common.documents import check_schema, read_yaml, schema_errors
from tallyfold.common.errors import InputError
from tallyfold.study.dara import plan

Config = dict[str, Any]

_WORDS = {"true": True, "false": False, "null": None}


def load_config(defaults: str | Path, schema: str | Path, overrides: Mapping[str, Any]) -> Config:
    """The config of a run. The environment's TALLYFOLD_MIRROR and TALLYFOLD_OFFLINE count too."""
    config, rules = _overlay(read_yaml(defaults), overrides), read_yaml(schema)
    for error in list(schema_errors(config, rules)):
        _read_as_typed(config, error)
    check_schema(config, rules, "config", "config/README.md, or CHANGELOG.md for old keys")
    config["results"] = Path(config["results"]).expanduser().as_posix()
    config["mirror"] = config["mirror"] or os.environ.get("TALLYFOLD_MIRROR") or None
    if config["mirror"] and not Path(config["mirror"]).expanduser().is_dir():
        raise InputError(f"The mirror {config['mirror']} is not a folder. Check TALLYFOLD_MIRROR.")
    config["offline"] |= os.environ.get("TALLYFOLD_OFFLINE", "").lower() not in ("", "0", "false")
    return config


def check_meta_arm(config: Config, sources: Config) -> None:
    """What the schema cannot know about the `meta_arm` block."""
    names = [dataset["name"] for dataset in config["datasets"]]
    public = [name for name, source in sources.items() if source["format"] == "baskets"]
    for dataset in config["datasets"]:
        if names.count(dataset["name"]) > 1:
            raise InputError(f"meta_arm.datasets names {dataset['name']!r} twice. Rename one.")
        if "source" in dataset and dataset["source"] not in public:
            raise InputError(
                f"meta_arm.datasets: the source {dataset['source']!r} is not one of "
                f"{', '.join(public)}. For your own data, list `files`."
            )
    if config["algorithms"]:
        from tallyfold.itemsets.merges import MERGES

        _check_names("meta_arm.algorithms", config["algorithms"], MERGES)


def own_files(config: Config) -> list[Path]:
    """The users' own files that the config names. Each must exist.

    Snakemake would not notice that one is missing if there were results from an earlier run.
    """
    from tallyfold.relational.io.description import input_files

    datasets, described = config["meta_arm"]["datasets"], config["dara"]["own"].values()
    paths = [Path(name) for dataset in datasets for name in dataset.get("files", ())]
    paths += [path for description in described for path in input_files(description)]
    for path in paths:
        if not path.is_file():
            raise InputError(f"The config names the file {path}, which does not exist.")
    return paths


def check_dara(config: Config) -> None:
    """What the schema cannot know about the `dara` block."""
    from tallyfold.study.dara.methods import METHODS

    _check_names("dara.methods", config["methods"] or (), METHODS)
    _check_names("dara.fewer_seeds", config["fewer_seeds"], METHODS)
    if all(config["fewer_seeds"].get(name) == 0 for name in config["methods"] or METHODS):
        raise InputError("Config key dara.fewer_seeds leaves out every one of dara.methods.")
    plan.data_sets(config)


def _check_names(key: str, names: Iterable[str], known: Mapping[str, Any]) -> None:
    for name in names:
        checks.one_of(f"A name under the config key {key}", name, known)


def _overlay(base: Config, overrides: Mapping[str, Any]) -> Config:
    for key, value in overrides.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), dict)
        base[key] = _overlay(base[key], value) if nested else deepcopy(value)
    return base


def _read_as_typed(config: Config, error: ValidationError) -> None:
    """Convert a value that came as text where the schema wants a number, a boolean or null.

    YAML reads 1e-3 as text, and Snakemake's --config does so with every nested value.
    """
    if error.validator != "type" or not isinstance(error.instance, str | float):
        return
    *parents, last = error.absolute_path
    holder: Any = config
    for key in parents:
        holder = holder[key]
    if (word := str(error.instance).lower()) in _WORDS:
        holder[last] = _WORDS[word]
    with suppress(ValueError, OverflowError):
        number = float(error.instance)
        holder[last] = int(number) if number == int(number) else number
