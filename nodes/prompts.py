"""The prompt templates: whykt's own, and a user's edits of them."""

import hashlib
import os
from pathlib import Path

from jinja2 import StrictUndefined, Template, meta
from jinja2.sandbox import SandboxedEnvironment

from ..records import InputError
from ..records.errors import unknown
from ..records.output import FileKind, FilePath, check_outputs, write_text
from ..records.text import read_text

_BUILT_IN = Path(__file__).with_name("templates")
_JINJA = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True)
_UNEDITED = FileKind(
    "an unedited template", lambda path: read_text(path) == read_text(_BUILT_IN / path.name)
)

# For each template, the placeholders that it must use and the others that it may. All are text.
_PLACEHOLDERS = {
    "system": ((), ("language",)),
    "analyse": (("shots", "form"), ("knowledge", "interpretations")),
    "interpret": (("shots", "form"), ("knowledge", "interpretations")),
    "predict": (
        ("shots", "target"),
        ("knowledge", "interpretations", "others", "question", "labels", "form", "written"),
    ),
    "explain": (("shots", "target", "form"), ("knowledge", "interpretations", "prediction")),
    "direct": (("shots", "target", "form"), ("others", "question", "written")),
    "retry": (("faults",), ()),
}


class Prompts:
    """The templates in `folder`, with whykt's own for any that it lacks. Checked as they load."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        paths = {name: _BUILT_IN / f"{name}.txt" for name in _PLACEHOLDERS}
        if folder is not None:
            paths |= _edited(Path(folder))
        sources = {name: read_text(path) for name, path in paths.items()}
        self._templates = {name: _compile(name, sources[name], paths[name]) for name in paths}
        self.digest = hashlib.sha256(repr(sources).encode()).hexdigest()[:16]

    def render(self, name: str, **values: str) -> str:
        required, optional = _PLACEHOLDERS[name]
        return self._templates[name].render(dict.fromkeys(required + optional, "") | values).strip()


def export_prompts(folder: FilePath, *, force: bool = False) -> list[Path]:
    """Copy whykt's templates into `folder`, to edit and pass back as `prompts`.

    An edited template is replaced only with `force`.
    """
    paths = [Path(folder) / f"{name}.txt" for name in _PLACEHOLDERS]
    check_outputs(*((path, _UNEDITED) for path in paths), force=force)
    for path in paths:
        write_text(read_text(_BUILT_IN / path.name), path)
    return paths


def _edited(folder: Path) -> dict[str, Path]:
    paths = {path.stem: path for path in sorted(folder.glob("*.txt"))}
    if not paths:
        raise InputError(f"{folder}: no prompt templates here. `whykt prompts DIR` exports them.")
    for name, path in paths.items():
        if name not in _PLACEHOLDERS:
            raise unknown("template", name, _PLACEHOLDERS, str(path))
    return paths


def _compile(name: str, source: str, path: Path) -> Template:
    required, optional = _PLACEHOLDERS[name]
    try:
        used = meta.find_undeclared_variables(_JINJA.parse(source))
        if strays := sorted(used - {*required, *optional}):
            raise unknown("placeholder", strays[0], required + optional, str(path))
        if missing := [placeholder for placeholder in required if placeholder not in used]:
            raise InputError(f"{path}: it must use the placeholder {{{{ {missing[0]} }}}}.")
        template = _JINJA.from_string(source)
        for sample in ("", "text"):
            template.render(dict.fromkeys(used, sample))
    except InputError:
        raise
    except Exception as error:  # a template is code, and may raise anything
        line = f", line {number}" if (number := getattr(error, "lineno", None)) else ""
        raise InputError(f"{path}{line}: {error}") from error
    return template
