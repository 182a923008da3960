"""The prompt templates: whykt's own, a user's edits of them, and those of a user's nodes."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import ChainableUndefined, StrictUndefined, Template, TemplateError, meta
from jinja2.sandbox import SandboxedEnvironment

from ..records import InputError
from ..records.text import read_text
from ..utils.errors import unknown
from ..utils.output import FileKind, FilePath, check_outputs, write_text

TemplateSpec = str | Path  # the name of one of whykt's templates, Jinja text, or a file of it

_FOLDER = Path(__file__).with_name("templates")
_JINJA = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True)
_UNEDITED = FileKind(
    "an unedited template", lambda path: read_text(path) == read_text(_FOLDER / path.name)
)

# For each of whykt's templates, the placeholders that it must use and the others that it may.
_ANYWHERE = ("extras", "language", "recipe")
_FINDINGS = ("knowledge", "interpretations", *_ANYWHERE)
_PLACEHOLDERS = {
    "system": ((), ("language",)),
    "analyse": (("shots", "form"), _FINDINGS),
    "interpret": (("shots", "form"), _FINDINGS),
    "predict": (
        ("shots", "target"),
        ("others", "question", "labels", "form", "written", *_FINDINGS),
    ),
    "explain": (("shots", "target", "form"), ("prediction", *_FINDINGS)),
    "findings": (("shots", "target"), ("prediction", "factors", "form", *_FINDINGS)),
    "direct": (("shots", "target", "form"), ("others", "question", "written", *_ANYWHERE)),
    "retry": (("faults",), ()),
}
# A question is put either with labels or with a form, so whykt's templates may lack a value.
_MAY_BE_EMPTY = dict.fromkeys(("labels", "form", "written"), "")


@dataclass(frozen=True)
class PromptTemplate:
    template: Template
    placeholders: frozenset[str]
    origin: str  # for messages
    built_in: bool  # whether it has one of whykt's names, edited or not

    def render(self, values: Mapping[str, Any]) -> str:
        """A placeholder with no value is an error, and never an empty gap in the prompt."""
        try:
            return self.template.render(
                {**(_MAY_BE_EMPTY if self.built_in else {}), **values}
            ).strip()
        except TemplateError as error:
            raise InputError(f"{self.origin}: {error}.") from error


class Prompts:
    """The templates in `folder`, with whykt's own for any that it lacks. Checked as they load."""

    def __init__(self, folder: FilePath | None = None) -> None:
        paths = {name: _FOLDER / f"{name}.txt" for name in _PLACEHOLDERS}
        if folder is not None:
            paths |= _edited(Path(folder))
        self._sources = {name: (read_text(path), str(path)) for name, path in paths.items()}
        for name in self._sources:
            _check(name, self.template(name))
        texts = {name: text for name, (text, _) in self._sources.items()}
        self.digest = hashlib.sha256(repr(texts).encode()).hexdigest()[:16]

    def template(self, spec: TemplateSpec) -> PromptTemplate:
        if isinstance(spec, Path):
            return _compile(read_text(spec), str(spec), built_in=False)
        if not isinstance(spec, str):
            kind = type(spec).__name__
            raise InputError(f"A template is Jinja text or the Path of a file; not a {kind}.")
        if re.fullmatch(r"[^\s{]+\.(txt|md|j2|jinja2?)", spec):
            raise InputError(f"The template {spec!r} would be sent as it is. Give Path({spec!r}).")
        if spec in self._sources:
            return _compile(*self._sources[spec], built_in=True)
        return _compile(spec, f"The template {spec[:40]!r}", built_in=False)

    def shows(self, name: str, placeholder: str, recipe: str) -> bool:
        """Whether one of whykt's templates puts this placeholder into the prompts of a recipe."""
        template, marker = self.template(name), "\0"
        values = _samples(template, "text") | {"recipe": recipe, placeholder: marker}
        return marker in template.render(values)


def export_prompts(folder: FilePath, *, force: bool = False) -> list[Path]:
    """Copy whykt's templates into a folder, to edit and pass back as `prompts`.

    Args:
        folder: Where to put them.
        force: Allows replacing templates that have been edited.

    Example:
        >>> export_prompts("my-prompts")  # doctest: +SKIP
    """
    paths = [Path(folder) / f"{name}.txt" for name in _PLACEHOLDERS]
    check_outputs(*((path, _UNEDITED) for path in paths), force=force)
    for path in paths:
        write_text(read_text(_FOLDER / path.name), path)
    return paths


def _edited(folder: Path) -> dict[str, Path]:
    paths = {path.stem: path for path in sorted(folder.glob("*.txt"))}
    if not paths:
        raise InputError(f"{folder}: no prompt templates here. `whykt prompts DIR` exports them.")
    for name, path in paths.items():
        if name not in _PLACEHOLDERS:
            raise unknown("template", name, _PLACEHOLDERS, str(path))
    return paths


@lru_cache(maxsize=64)
def _compile(source: str, origin: str, built_in: bool) -> PromptTemplate:
    try:
        used = frozenset(meta.find_undeclared_variables(_JINJA.parse(source)))
        return PromptTemplate(_JINJA.from_string(source), used, origin, built_in)
    except TemplateError as error:
        line = f", line {number}" if (number := getattr(error, "lineno", None)) else ""
        raise InputError(f"{origin}{line}: {error}") from error


def _check(name: str, template: PromptTemplate) -> None:
    required, optional = _PLACEHOLDERS[name]
    if others := sorted(template.placeholders - {*required, *optional}):
        raise unknown("placeholder", others[0], required + optional, template.origin)
    if missing := [each for each in required if each not in template.placeholders]:
        raise InputError(f"{template.origin}: it must use the placeholder {{{{ {missing[0]} }}}}.")
    try:
        for sample in ("", "text"):
            template.render(_samples(template, sample))
    except InputError:
        raise
    except Exception as error:  # a template is code, and may raise anything
        raise InputError(f"{template.origin}: {error}") from error


def _samples(template: PromptTemplate, text: str) -> dict[str, Any]:
    """The keys of `extras` are known only once the graph runs."""
    return dict.fromkeys(template.placeholders, text) | {"extras": ChainableUndefined()}
