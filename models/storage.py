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
from pathlib import Path
from typing import Any

import numpy as np

from ..utils.errors import InputError
from ..utils.output import FileKind, check_outputs, replacing
from .base import CORRECT, Predictor
from .mastery.estimate import KnowledgeFilter
from .migration import from_version_1
from .registry import create, is_registered
from .training_fingerprint import TrainingFingerprint

FORMAT, VERSION = "whykt-model", 2
_DOCUMENT = "model.json"
_ARRAY = "$array"
_DAMAGE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError)


def _is_model_file(path: Path) -> bool:
    with suppress(*_DAMAGE_ERRORS, RuntimeError), zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(_DOCUMENT))["format"] == FORMAT
    return False


MODEL_FILE = FileKind("a model", _is_model_file)


def save(model: Predictor[Any], path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Write a model to one file. The same model always gives the same bytes.

    Args:
        model: Any predictor, fitted or not.
        path: The file to write. An earlier model there is replaced.
        force: Whether to replace a file that is not a model.

    Raises:
        InputError: Another kind of file is in the way, or the model's weights hold something that
            is neither JSON nor a numeric array.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> from whykt.records.demo import demo_class
        >>> with TemporaryDirectory() as folder:
        ...     save(create("irt").fit(demo_class()), f"{folder}/class.whykt")
    """
    check_outputs((path, MODEL_FILE), force=force)
    with replacing(path) as scratch:
        scratch.write_bytes(to_bytes(model))


def to_bytes(model: Predictor[Any]) -> bytes:
    """The content of the file that `save` would write."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:

        def write(name: str, content: bytes | str) -> None:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

        def store_array(value: object) -> object:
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
            "roster": asdict(model.fingerprint),
            "weights": model.weights(),
            "knowledge": model.knowledge and model.knowledge.weights(),
        }
        if keys := list(_non_string_keys(document["weights"])):
            raise _unsaveable(model, f"the key {keys[0]!r}")
        write(_DOCUMENT, json.dumps(document, default=store_array))
    return file.getvalue()


def _non_string_keys(value: object) -> Iterator[object]:
    """JSON would turn these into text, and the loaded model would then miss them."""
    if isinstance(value, dict):
        yield from (key for key in value if not isinstance(key, str))
        for each in value.values():
            yield from _non_string_keys(each)


def _unsaveable(model: Predictor[Any], what: str) -> InputError:
    return InputError(
        f"The model {model.name} has learnt {what}, which can't be saved. A model file holds "
        "numbers, strings, arrays, lists, and dicts whose keys are strings."
    )


def load(path: str | os.PathLike[str], own: Iterable[type[Predictor[Any]]] = ()) -> Predictor[Any]:
    """Read what `save` wrote. Nothing in the file is run as code.

    Args:
        path: The model file.
        own: Classes that the file may name although no package registers them, such as those of a
            task in a file.

    Raises:
        InputError: The file is missing, damaged or from a newer whykt, or its class is not known.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     save(create("irt"), f"{folder}/class.whykt")
        ...     load(f"{folder}/class.whykt").name
        'irt'
    """
    return _load(path, path, own)


def from_bytes(content: bytes) -> Predictor[Any]:
    """Read what `to_bytes` gave. It raises as `load` does."""
    return _load(io.BytesIO(content), "the model", ())


def _load(
    file: str | os.PathLike[str] | io.BytesIO,
    path: str | os.PathLike[str],
    own: Iterable[type[Predictor[Any]]],
) -> Predictor[Any]:
    """`path` names the file in messages."""
    try:
        document = _read(file, path)
        model = _unfitted(document["model"], document.get("outcome", CORRECT), path, own)
        model.restore(document["weights"])
        model.knowledge = document["knowledge"] and KnowledgeFilter.from_weights(
            document["knowledge"]
        )
        model.meta = dict(document["meta"])
        model.fingerprint = TrainingFingerprint(**document["roster"])
        model.stopped = document.get("stopped")
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or 'the file is damaged'}.") from error
    except (
        *_DAMAGE_ERRORS,
        RuntimeError,
    ) as error:  # zipfile's error for an unknown method or password
        raise InputError(f"{path}: not a whykt model, or a damaged one. Fit it again.") from error
    return model


def _read(
    file: str | os.PathLike[str] | io.BytesIO, path: str | os.PathLike[str]
) -> dict[str, Any]:
    with zipfile.ZipFile(file) as archive:

        def load_array(value: dict[str, Any]) -> object:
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
        document = json.loads(text, object_hook=load_array)
    if header["version"] == 1:
        from_version_1(document)
    return document


def _reference(model: Predictor[Any]) -> str:
    """What the file calls the model: its registered name, or else `module:Class`."""
    kind = getattr(model, "saved_as", type(model))
    if is_registered(kind.name, kind.outcome) and type(create(kind.name, kind.outcome)) is kind:
        return kind.name
    return _import_path(kind)


def _import_path(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def _unfitted(
    reference: str, outcome: str, path: str | os.PathLike[str], own: Iterable[type]
) -> Predictor[Any]:
    """Create the model that a file names, without letting the file choose a module to import."""
    if kind := next((each for each in own if _import_path(each) == reference), None):
        return kind()
    module = str(reference).partition(":")[0]
    if not is_registered(reference, outcome) and module not in sys.modules:
        raise InputError(
            f"{path}: holds the model {reference!r}, which is not installed. Install the package "
            "that registers it, name its task with --task, or import its module before loading."
        )
    return create(reference, outcome)
