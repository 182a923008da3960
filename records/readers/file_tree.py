"""A folder or a zip as a tree of named files. No name, however written, leads out of it."""

import os
from abc import ABC, abstractmethod
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

from ...utils.errors import InputError
from ..text import as_input_errors, check_size, read_bytes


class FileTree(ABC):
    """Names are relative to `root`, with forward slashes. Hidden files are left out."""

    root: Path

    @abstractmethod
    def names(self, folder: str = "", deep: bool = False) -> list[str]:
        """The files in a folder, sorted, and with `deep` those in its folders too."""

    @abstractmethod
    def read(self, name: str) -> bytes:
        """A file that `names` gave."""

    def find(self, *wanted: str) -> str | None:
        """The first of these files that there is, whatever the case of its own name."""
        for name in wanted:
            for found in self.names(name.rpartition("/")[0]):
                if found.casefold() == name.casefold():
                    return found
        return None


def is_safe_path(name: str) -> bool:
    """Whether a path is relative, has no `..`, and names nothing hidden."""
    parts = name.replace("\\", "/").split("/")
    return "\0" not in name and ":" not in parts[0] and all(p and p[0] != "." for p in parts)


class FolderTree(FileTree):
    def __init__(self, root: Path) -> None:
        self.root, self._size = root, 0

    def names(self, folder: str = "", deep: bool = False) -> list[str]:
        if folder and not is_safe_path(folder):
            return []
        found = []
        for place, _, files in os.walk(self.root / folder):
            prefix = Path(place).relative_to(self.root)
            found += [(prefix / file).as_posix() for file in files]
            if not deep:
                break
        return sorted(filter(is_safe_path, found))

    def read(self, name: str) -> bytes:
        path = self.root / name
        if not (path.is_file() and path.resolve().is_relative_to(self.root.resolve())):
            raise InputError(f"{path}: not a file within {self.root}. Replace a link by a copy.")
        content = read_bytes(path)
        self._size += len(content)
        check_size(self.root, self._size)
        return content


class ZipTree(FileTree):
    """The folder `inside` of an open zip."""

    def __init__(self, path: Path, packed: ZipFile, inside: str) -> None:
        check_size(path, sum(part.file_size for part in packed.infolist()))
        self.root, self._packed, self._prefix = path / inside, packed, inside and f"{inside}/"
        self._folders: dict[str, list[str]] = {}  # each with every file below it
        for whole in sorted(packed.namelist()):
            name = whole.removeprefix(self._prefix)
            if whole.startswith(self._prefix) and is_safe_path(name):
                for folder in PurePosixPath(name).parents:
                    self._folders.setdefault("/".join(folder.parts), []).append(name)

    def names(self, folder: str = "", deep: bool = False) -> list[str]:
        below = self._folders.get(folder, [])
        return [name for name in below if deep or name.rpartition("/")[0] == folder]

    def read(self, name: str) -> bytes:
        with as_input_errors(self.root / name):
            return self._packed.read(self._prefix + name)
