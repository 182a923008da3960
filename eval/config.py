"""The config file: the options of an evaluation, to run it again. It holds no credentials."""

import hashlib
import json
import os
import platform
from collections.abc import Iterable
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from .. import models
from ..llm import LLMOptions, without_credentials
from ..llm.endpoint import Endpoint
from ..records import InputError, Log, read_log
from ..records.read import read_table
from ..utils.output import FileKind, FilePath, write_text
from .experiment import Experiment
from .runner import Runner
from .statistics import RESAMPLES

FORMAT, VERSION = "whykt-comparison", 1
CONFIG, PREDICTIONS = "config.json", "predictions.csv"  # in the folder of a comparison
_READING = ("links", "columns", "ignore", "pass_mark", "max_score", "dates", "encoding", "shown")
_NAMED = ("task", "select")  # by a name, unless in a Python file
_PLACES = ("ray", "chroma")  # where work is done changes no result, and is named afresh each time
_PATHS = (
    "log",
    "test",
    "exercises",
    "links",
    "external",
    "model",
    "prompts",
    "embedder",
    "graph",
    *_NAMED,
)


class _NoSpelling(Exception):
    """A value that can't be typed as an option."""


def config_of(options: dict[str, Any], provenance: dict[str, Any]) -> dict[str, Any]:
    """`omitted` names what must be given again: Python objects, and extra request fields."""
    calls, plain = options.get("llm_options", LLMOptions()), LLMOptions()
    changed = {f.name: getattr(calls, f.name) for f in fields(calls)}
    changed = {name: value for name, value in changed.items() if value != getattr(plain, name)}
    written, omitted = {}, []
    for name, value in (changed | options).items():
        try:
            if name not in ("llm_options", *_PLACES) and value is not None and _is_given(value):
                written[name] = _spelt(name, value)
        except _NoSpelling:
            omitted.append(name)
    head = {"format": FORMAT, "version": VERSION}
    return head | {"options": written, "omitted": omitted, "provenance": provenance}


def _is_given(value: object) -> bool:
    return not isinstance(value, list | tuple | dict) or bool(value)


def _spelt(name: str, value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list | tuple | range):
        return [_spelt(name, each) for each in value]
    if name == "columns":
        return dict(value)
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if name == "repeat" or not isinstance(value, str | int | float | None):
        raise _NoSpelling
    return _safe(name, value) if isinstance(value, str) else value


def _safe(name: str, value: str) -> str:
    if name == "base_url":
        return Endpoint.find(value).url
    if name == "llm":
        return without_credentials(value)
    file, py, member = value.partition(".py:")
    if name in _PATHS and py:
        return f"{Path(f'{file}.py').resolve()}:{member}"
    named = (
        value in models.names() if name == "model" else name in _NAMED and not value.endswith(".py")
    )
    return (
        str(Path(value).resolve())
        if name in _PATHS and not named and Path(value).exists()
        else value
    )


def write_config(config: dict[str, Any], path: Path) -> None:
    write_text(f"{json.dumps(config, indent=2)}\n", path)


def config_beside(predictions: FilePath) -> Path:
    """Where the config of a file of predictions goes."""
    return Path(predictions).with_suffix(f".{CONFIG}")


def _is_predictions(path: Path) -> bool:
    """Another tool's have the same columns, so these are known by the config beside them."""
    configs = [config_beside(path)]
    if path.name == PREDICTIONS:
        configs.append(path.with_name(CONFIG))
    headers = list(read_table(path).headers)
    headers = headers[1:] if headers[0] == "row" else headers
    shaped = headers[:3] == ["student", "exercise", "correct"] and len(headers) > 3
    logged = {"time", "concepts"} & set(headers)
    return shaped and not logged and any(map(CONFIG_FILE.recognises, configs))


CONFIG_FILE = FileKind("a config", lambda path: read_config(path))  # which is defined below
PREDICTIONS_FILE = FileKind("a file of predictions", _is_predictions)


def prediction_outputs(path: FilePath | None) -> list[tuple[FilePath, FileKind]]:
    """A file of predictions and its config, for `check_outputs`."""
    return [] if path is None else [(path, PREDICTIONS_FILE), (config_beside(path), CONFIG_FILE)]


def arguments_of(
    config: dict[str, Any], given: dict[str, Any], path: Path
) -> tuple[tuple[Log, Log | None, None], dict[str, Any]]:
    """The logs that a config names, and its options as keyword arguments, with `given` ones."""
    if lacking := [name for name in config.get("omitted", ()) if name not in given]:
        raise InputError(
            f"{path}: it can't hold the value of {lacking[0]}. Give it again in Python, as in "
            f"whykt.eval.replay(..., {lacking[0]}=...)."
        )
    options = config["options"] | given
    calls = [f.name for f in fields(LLMOptions) if f.name not in ("seed", "temperature")]
    calls, reading = (
        {name: options.pop(name) for name in names if name in options}
        for names in (calls, ("exercises", *_READING))
    )
    log, test = (options.pop(name, None) for name in ("log", "test"))
    logs = read_log(log, **reading), None if test is None else read_log(test, **reading), None
    kept = {name: value for name, value in options.items() if name not in ("against", "metric")}
    return logs, {"llm_options": LLMOptions(**calls)} | kept


def read_config(path: FilePath) -> dict[str, Any]:
    try:
        config = json.loads(Path(path).read_bytes())
        if config["format"] != FORMAT or not isinstance(config["options"], dict):
            raise ValueError("another program's file")
        newer = config["version"] > VERSION
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path}: not a config file from `whykt compare --out`.") from error
    if place := next((name for name in _PLACES if name in config["options"]), None):
        raise InputError(f"{path}: a config file can't name a server. Give --{place} yourself.")
    if newer:
        raise InputError(f"{path}: written by a newer whykt. Upgrade to read it.")
    return config


def drift(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """Why a rerun may not give the table that a config file came with."""
    what = {"input_hash": "records", "model_hash": "model files", "versions": "library versions"}
    return [
        f"The {words} differ from those that the config file was written with."
        for key, words in what.items()
        if old.get("provenance", {}).get(key) not in (None, new["provenance"][key])
    ]


_LIBRARIES = ("whykt", "numpy", "scipy", "pandas", "numba", "lightgbm")


def provenance(runner: Runner, experiments: Iterable[Experiment]) -> dict[str, Any]:
    """What it takes to tell where a result came from."""
    specs = (each.settings.model for each in experiments if runner.models(each).given is not None)
    files = sorted({os.fspath(spec) for spec in specs if isinstance(spec, str | os.PathLike)})
    return {
        "seed": runner.split.seed,
        "resamples": RESAMPLES,
        "input_hash": runner.split.digests,
        "model_hash": {name: hashlib.sha256(Path(name).read_bytes()).hexdigest() for name in files},
        "versions": {"python": platform.python_version(), **{n: version(n) for n in _LIBRARIES}},
    }
