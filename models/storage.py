"""The model file: a zip of one JSON document and the arrays that it refers to."""

import io
import json
import os
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..records.errors import InputError
from ..records.output import FileKind, check_outputs, replacing
from .base import CORRECT, Predictor
from .registry import create, names
from .training_fingerprint import Roster

FORMAT, VERSION = "whykt-model", 1
_DOCUMENT = "model.json"
_ARRAY = "$array"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError)


def _is_model_file(path: Path) -> bool:
    with suppress(*_DAMAGE, RuntimeError), zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(_DOCUMENT))["format"] == FORMAT
    return False


MODEL_FILE = FileKind("a model", _is_model_file)


def save(model: Predictor[Any], path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Write a model to one file. The same model always gives the same bytes.

    A file that is not a model is replaced only with `force`.
    """
    check_outputs((path, MODEL_FILE), force=force)
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:

        def write(name: str, content: bytes | str) -> None:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

        def store(value: object) -> object:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray):
                raise _unsaveable(model, f"a {type(value).__name__}")
            name, content = f"{len(archive.namelist())}.npy", io.BytesIO()
            np.save(content, value, allow_pickle=False)
            write(name, content.getvalue())
            return {_ARRAY: name}

        document = {
            "format": FORMAT,
            "version": VERSION,
            "model": _reference(model),
            "outcome": model.outcome,
            "meta": model.meta,
            "stopped": model.stopped,
            "roster": asdict(model.roster),
            "weights": model.weights(),
        }
        if strays := list(islice(_odd_keys(document["weights"]), 1)):
            raise _unsaveable(model, f"the key {strays[0]!r}")
        write(_DOCUMENT, json.dumps(document, default=store))


def _odd_keys(value: object) -> Iterator[object]:
    """JSON would turn these into text, and the loaded model would then miss them."""
    if isinstance(value, dict):
        yield from (key for key in value if not isinstance(key, str))
        for each in value.values():
            yield from _odd_keys(each)


def _unsaveable(model: Predictor[Any], what: str) -> InputError:
    return InputError(
        f"The model {model.name} has learnt {what}, which can't be saved. A model file holds "
        "numbers, strings, arrays, lists, and dicts whose keys are strings."
    )


def load(path: str | os.PathLike[str], own: Iterable[type[Predictor[Any]]] = ()) -> Predictor[Any]:
    """Read what `save` wrote. Nothing in the file is run as code.

    `own` are classes that no package registers, such as those of a task in a file.
    """
    try:
        document = _read(path)
        model = _blank(document["model"], document.get("outcome", CORRECT), path, own)
        model.restore(document["weights"])
        model.meta, model.roster = dict(document["meta"]), Roster(**document["roster"])
        model.stopped = document.get("stopped")
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or 'the file is damaged'}.") from error
    except (*_DAMAGE, RuntimeError) as error:  # zipfile's error for an unknown method or password
        raise InputError(f"{path}: not a whykt model, or a damaged one. Fit it again.") from error
    return model


def _read(path: str | os.PathLike[str]) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:

        def fetch(value: dict[str, Any]) -> object:
            if value.keys() != {_ARRAY}:
                return value
            return np.load(io.BytesIO(archive.read(value[_ARRAY])), allow_pickle=False)

        text = archive.read(_DOCUMENT)
        header = json.loads(text)
        if header["format"] != FORMAT:
            raise ValueError("another program's file")
        if header["version"] > VERSION:
            raise InputError(
                f"{path}: written by a newer whykt (format {header['version']}; this one reads "
                f"{VERSION}). Upgrade whykt, or fit the model again."
            )
        return json.loads(text, object_hook=fetch)


def _reference(model: Predictor[Any]) -> str:
    kind = getattr(model, "saved_as", type(model))
    registered = kind.name in names(kind.outcome) and type(create(kind.name, kind.outcome)) is kind
    return kind.name if registered else _path_of(kind)


def _path_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def _blank(
    reference: str, outcome: str, path: str | os.PathLike[str], own: Iterable[type]
) -> Predictor[Any]:
    """A file may name a class, but not make this process import a module of its choosing."""
    if kind := next((each for each in own if _path_of(each) == reference), None):
        return kind()
    if reference not in names(outcome) and str(reference).partition(":")[0] not in sys.modules:
        raise InputError(
            f"{path}: holds the model {reference!r}, which is not installed. Install the package "
            "that registers it, name its task with --task, or import its module before loading."
        )
    return create(reference, outcome)
