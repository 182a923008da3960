"""Brings each catalogue up to date with the source's sentences: `python tests/catalogues.py`."""

from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po, write_po

from whykt.utils.translation import CATALOGUES, LANGUAGES


def source_messages():
    catalog = Catalog()
    for _, _, message, *_ in extract_from_dir(Path(__file__).parents[1] / "nodes"):
        catalog.add(message[:2] if isinstance(message, tuple) else message)
    return catalog


def catalogue(code):
    with (CATALOGUES / f"{code}.po").open("rb") as file:
        return read_po(file)


if __name__ == "__main__":
    for code in LANGUAGES.keys() - {"en"}:
        updated = catalogue(code)
        updated.update(source_messages(), no_fuzzy_matching=True, update_creation_date=False)
        with (CATALOGUES / f"{code}.po").open("wb") as file:
            write_po(file, updated, width=100, ignore_obsolete=True)
