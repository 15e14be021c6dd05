"""The workflow's settings: the defaults, overlaid with the user's, checked against the schema."""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.validators import extend

from tallyfold.common.errors import InputError
from tallyfold.common.reading import read_text

Config = dict[str, Any]

_WORDS = {"true": True, "false": False, "null": None}
# JSON Schema would let 3.0 pass for an integer, and NaN for a number within any bounds.
_TYPES = Draft202012Validator.TYPE_CHECKER.redefine_many(
    {
        "integer": lambda _, value: type(value) is int,
        "number": lambda _, value: type(value) in (int, float) and math.isfinite(value),
    }
)
_Validator = extend(Draft202012Validator, type_checker=_TYPES)


def read_yaml(path: str | Path) -> Config:
    try:
        found = yaml.load(read_text(path), getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(found, dict):
        raise InputError(f"{path} must hold keys and values, as config/config.yaml does.")
    return found


def settle(defaults: str | Path, schema: str | Path, overrides: Mapping[str, Any]) -> Config:
    """The config of a run. The environment's TALLYFOLD_MIRROR and TALLYFOLD_OFFLINE count too."""
    config = _overlay(read_yaml(defaults), overrides)
    validator = _Validator(read_yaml(schema))
    for error in list(validator.iter_errors(config)):
        _read_as_typed(config, error)
    if problem := best_match(validator.iter_errors(config)):
        raise InputError(f"{_explain(problem)} See config/README.md.")
    config["mirror"] = config["mirror"] or os.environ.get("TALLYFOLD_MIRROR") or None
    if config["mirror"] and not Path(config["mirror"]).expanduser().is_dir():
        raise InputError(f"The mirror {config['mirror']} is not a folder. Check TALLYFOLD_MIRROR.")
    config["offline"] |= os.environ.get("TALLYFOLD_OFFLINE", "").lower() not in ("", "0", "false")
    return config


def check_datasets(datasets: list[Config], sources: Config) -> None:
    """What the schema cannot say about meta_arm.datasets."""
    names = [dataset["name"] for dataset in datasets]
    public = [name for name, source in sources.items() if source["format"] == "baskets"]
    for dataset in datasets:
        if names.count(dataset["name"]) > 1:
            raise InputError(f"meta_arm.datasets names {dataset['name']!r} twice. Rename one.")
        if "source" in dataset and dataset["source"] not in public:
            raise InputError(
                f"meta_arm.datasets: the source {dataset['source']!r} is not one of "
                f"{', '.join(public)}. For your own data, list `files`."
            )


def _overlay(base: Config, overrides: Mapping[str, Any]) -> Config:
    for key, value in overrides.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), dict)
        base[key] = _overlay(base[key], value) if nested else deepcopy(value)
    return base


def _read_as_typed(config: Config, error: ValidationError) -> None:
    """YAML reads 1e-3 as text, and so does --config with every nested value."""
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


def _explain(error: ValidationError) -> str:
    place = ".".join(map(str, error.absolute_path))
    if error.validator == "additionalProperties":
        known = dict(error.schema).get("properties", {})
        unknown = next(str(key) for key in error.instance if key not in known)
        close = get_close_matches(unknown.lower(), known, 1)
        hint = f"Did you mean {close[0]!r}?" if close else f"It takes {', '.join(known)}."
        return f"Unknown config key {unknown!r}{' under ' + place if place else ''}. {hint}"
    if error.validator == "oneOf" and place.startswith("meta_arm.datasets"):
        return f"Config key {place}: give either `source` or `files`."
    return f"Config key {place}: {error.message}."
