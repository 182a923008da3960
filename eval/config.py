"""The config file: the options of an evaluation, to run it again. It holds no credentials."""

import glob
import hashlib
import json
import os
import platform
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import fields
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from .. import models
from ..llm import LLMOptions, without_credentials
from ..llm.endpoint import Endpoint
from ..records import InputError, Log, read_log
from ..records.moments import Moment
from ..records.read import read_table
from ..records.readers.options import ReadKeywords
from ..utils.output import FileKind, FilePath, write_text
from .experiment import NONE_IS_ALL, Experiment
from .runner import Runner
from .statistics import RESAMPLES

FORMAT, VERSION = "whykt-comparison", 1
CONFIG, PREDICTIONS = "config.json", "predictions.csv"  # in the folder of a comparison
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl")
_READING = tuple(ReadKeywords.__annotations__)
_NAMED = ("task", "select")  # by a name, unless in a Python file
_SERVERS = ("ray", "chroma")  # where work is done changes no result, and is named afresh each time
_PATHS = (
    "log",
    "test",
    "exercises",
    "links",
    "layout",
    "external",
    "model",
    "prompts",
    "embedder",
    "graph",
    *_NAMED,
)
_OF_THE_TABLE = ("against", "metric", "by")  # which change no prediction
_LIBRARIES = ("whykt", "numpy", "scipy", "pandas", "numba", "lightgbm")


class _NotStorable(Exception):
    """A value, such as a Python object, that a config file can't hold."""


def split_options(split: str | None, cut: Moment | None) -> dict[str, Any]:
    """Those that were given, in JSON's types."""
    options = {"split": split, "cut": cut.isoformat() if isinstance(cut, date) else cut}
    return {name: value for name, value in options.items() if value is not None}


def config_of(options: dict[str, Any], provenance: dict[str, Any]) -> dict[str, Any]:
    """The config of a run with these options.

    Its `omitted` names what must be given again: Python objects, and extra request fields.
    """
    calls, defaults = options.get("llm_options", LLMOptions()), LLMOptions()
    changed = {f.name: getattr(calls, f.name) for f in fields(calls)}
    changed = {name: value for name, value in changed.items() if value != getattr(defaults, name)}
    written, omitted = {}, []
    for name, value in (changed | options).items():
        try:
            if name not in ("llm_options", *_SERVERS) and value is not None and _is_given(value):
                written[name] = _as_json(name, value)
        except _NotStorable:
            omitted.append(name)
    head = {"format": FORMAT, "version": VERSION}
    return head | {"options": written, "omitted": omitted, "provenance": provenance}


def _is_given(value: object) -> bool:
    return not isinstance(value, list | tuple | dict) or bool(value)


def _as_json(name: str, value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list | tuple | range):
        return [_as_json(name, each) for each in value]
    if name in ("columns", "max_score") and isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if name == "repeat" or not isinstance(value, str | int | float | None):
        raise _NotStorable
    return _stored_text(name, value) if isinstance(value, str) else value


def _stored_text(name: str, value: str) -> str:
    """Without credentials, and with a path made absolute."""
    if name == "base_url":
        return Endpoint.find(value).url
    if name == "llm":
        return without_credentials(value)
    file, py, member = value.partition(".py:")
    if name in _PATHS and py:
        return f"{Path(f'{file}.py').resolve()}:{member}"
    if name == "model":
        is_a_name = value in models.names()
    else:
        is_a_name = name in _NAMED and not value.endswith(".py")
    if name in _PATHS and not is_a_name and Path(value).exists():
        return str(Path(value).resolve())
    return value


def command_of(config: dict[str, Any]) -> str:
    """The command that a comparison's config stands for, with files by their names alone."""
    words = ["whykt", "compare"]
    for name, value in config["options"].items():
        if isinstance(value, dict):
            value = [f"{key}={each}" for key, each in value.items()]
        flag, values = f"--{name.replace('_', '-')}", value if isinstance(value, list) else [value]
        texts = [as_typed(name, each) for each in values]
        texts = [Path(each).name if Path(each).is_absolute() else each for each in texts]
        if name == "log":
            words[2:2] = texts
        elif isinstance(value, bool):
            is_on = name in ("store", "cache")  # by default
            words += [] if value == is_on else [flag.replace("--", "--no-") if is_on else flag]
        elif name in ("test", "external", "columns", "ignore", "missing"):
            words += [word for each in texts for word in (flag, each)]
        else:
            words += [flag, ",".join(texts)]
    lacking = "".join(f"  # and {name}, from Python" for name in config["omitted"])
    return shlex.join(words) + lacking


def as_typed(name: str, value: Any) -> str:
    """One level of an option, as it is typed on the command line."""
    if value is not None:
        return str(value)
    return "all" if name in NONE_IS_ALL else "none" if name == "llm" else "default"


def write_config(config: dict[str, Any], path: Path) -> None:
    write_text(f"{json.dumps(config, indent=2)}\n", path)


def config_beside(predictions: FilePath) -> Path:
    """Where the config of a file of predictions goes."""
    return Path(predictions).with_suffix(f".{CONFIG}")


def _is_config(path: Path) -> bool:
    return bool(read_config(path))


def _is_predictions(path: Path) -> bool:
    """Another tool's have the same columns, so these are known by the config beside them."""
    configs = [config_beside(path)]
    if path.name == PREDICTIONS:
        configs.append(path.with_name(CONFIG))
    headers = list(read_table(path).headers)
    headers = headers[1:] if headers[0] == "row" else headers
    has_predictions = headers[:3] == ["student", "exercise", "correct"] and len(headers) > 3
    is_a_log = {"time", "concepts"} & set(headers)
    return has_predictions and not is_a_log and any(map(CONFIG_FILE.recognises, configs))


CONFIG_FILE = FileKind("a config", _is_config)
PREDICTIONS_FILE = FileKind("a file of predictions", _is_predictions)


def prediction_outputs(name: FilePath | None) -> list[tuple[FilePath, FileKind]]:
    """A file of predictions and its config, for `check_outputs`."""
    if name is None:
        return []
    path = Path(name)
    if not path.name or path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{name}: predictions are written as CSV. Name a .csv file.")
    config = config_beside(path)
    for other in path.parent.glob(f"{glob.escape(path.stem)}*") if config.exists() else ():
        if other != path and config_beside(other) == config and PREDICTIONS_FILE.recognises(other):
            raise InputError(f"{name}: its config would replace that of {other}. Rename either.")
    return [(name, PREDICTIONS_FILE), (config, CONFIG_FILE)]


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
    call_names = [f.name for f in fields(LLMOptions) if f.name not in ("seed", "temperature")]
    calls = {name: options.pop(name) for name in call_names if name in options}
    reading = {name: options.pop(name) for name in ("exercises", *_READING) if name in options}
    log, test = (options.pop(name, None) for name in ("log", "test"))
    logs = read_log(log, **reading), None if test is None else read_log(test, **reading), None
    kept = {name: value for name, value in options.items() if name not in _OF_THE_TABLE}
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
    if place := next((name for name in _SERVERS if name in config["options"]), None):
        raise InputError(f"{path}: a config file can't name a server. Give --{place} yourself.")
    if newer:
        raise InputError(f"{path}: written by a newer whykt. Upgrade to read it.")
    return config


def changes_since(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """Why a rerun may not give the table that a config file came with."""
    what = {"input_hash": "records", "model_hash": "model files", "versions": "library versions"}
    return [
        f"The {words} differ from those that the config file was written with."
        for key, words in what.items()
        if old.get("provenance", {}).get(key) not in (None, new["provenance"][key])
    ]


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
