"""An exception that passed through a user's own code, as a message that says where."""

import linecache
import site
import sys
import sysconfig
import traceback
from importlib.metadata import distributions
from pathlib import Path
from types import FrameType

_SHOWN = 3  # the innermost calls


def in_own_code(error: Exception) -> str | None:
    """The message; or None if no code of the user's was running, so that the fault is whykt's."""
    packages = _plugin_packages()
    calls = [each for each in traceback.walk_tb(error.__traceback__) if _is_own(each[0], packages)]
    if not calls:
        return None
    (frame, line), *outer = reversed(calls[-_SHOWN:])
    source = linecache.getline(frame.f_code.co_filename, line).strip()
    first = f"{_place(frame, line)}: {type(error).__name__}: {error}"
    return "\n".join([first, f"    {source}", *(f"called from {_place(*each)}" for each in outer)])


def _place(frame: FrameType, line: int) -> str:
    return f"{frame.f_code.co_filename}, line {line}, in {frame.f_code.co_name}"


def _is_own(frame: FrameType, packages: set[str]) -> bool:
    package, file = frame.f_globals.get("__name__", "").split(".")[0], frame.f_code.co_filename
    if package == "whykt" or file != frame.f_globals.get("__file__"):
        return False
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return package in packages or not any(map(Path(file).is_relative_to, libraries))


def _plugin_packages() -> set[str]:
    """Those that register with whykt, or that the command names as `module:name`."""
    points = (point for each in distributions() for point in each.entry_points)
    specs = [point.value for point in points if point.group.startswith("whykt.")]
    specs += [spec for word in sys.argv for spec in word.split("=")[-1].split(",") if ":" in spec]
    return {spec.split(":")[0].split(".")[0] for spec in specs}
