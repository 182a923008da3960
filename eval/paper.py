"""The experiments behind the paper's Tables 1 and 2 and Figures 4 and 7, for any data set."""

from dataclasses import dataclass
from typing import Any, get_args

from ..graph.settings import mode_for
from ..models import BASELINES
from ..nodes import Mode
from ..records import Bank, InputError
from ..retrieval.index import document
from .experiment import Experiment, distinct, grid, levels
from .rows import Row
from .tables import TextTable, exhibit_sheet

_SAMPLING = {"protocol": "paper", "sample": 50, "repeats": 3}
TITLES = {
    "table1": "Table 1. The full training set and history, against 16 random shots",
    "table2": "Table 2. The number of random shots",
    "figure4": "Figure 4. The mode, with the first 4 shots (only an LLM reads it)",
    "figure7": "Figure 7. The selector, with 4 shots in the scant mode",
}
AXES = {"figure4": "mode", "figure7": "select"}


@dataclass(frozen=True)
class Exhibit:
    """One of the paper's tables or figures, as the `numbers` of a comparison's rows.

    A figure has an `axis`: the setting that its bars differ in.
    """

    name: str
    title: str
    axis: str | None
    numbers: list[int]

    def pick(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [rows[number - 1] for number in self.numbers]

    def sheet(self, rows: list[dict[str, Any]]) -> TextTable:
        return exhibit_sheet(self.title, self.pick(rows), gains=self.name == "table2")


def paper_grids(options: dict[str, Any], bank: Bank) -> dict[str, list[Experiment]]:
    """The experiments of each table and figure.

    Few-shot ones learn from no other student, and an LLM follows the paper's recipe.
    """
    for name in sorted({"select", "shots", "mode", "graph"} & options.keys()):
        raise InputError(f"--paper sets --{name} itself. Leave one of them out.")
    options, modes = _SAMPLING | options, get_args(Mode)
    models = levels("model", options.get("model", "evidence"))
    selectors = ["first", "random", "recent", "similar"]
    if any(map(document, bank)):
        selectors.append("retrieval")
    llms = [each for each in levels("llm", options.get("llm")) if each not in (None, "none")]
    no_llm = {"llm": None, "recipe": "grounded"}

    def few_shot(**axes: Any) -> list[Experiment]:
        shared = {"cohort": 0} | options | axes
        experiments = grid(shared | no_llm | {"model": [*models, "mean-of-shots"]})[0]
        if llms:
            experiments += grid({"recipe": "paper"} | shared | {"llm": llms})[0]
        return distinct(experiments)

    full_set = grid(options | no_llm | {"model": [*models, *BASELINES], "cohort": None})[0]
    allowed = modes[: modes.index(mode_for(bank, None)) + 1]
    return {
        "table1": [*full_set, *few_shot(select="random", shots=16)],
        "table2": few_shot(shots=[4, 8, 16], select="random"),
        "figure4": few_shot(select="first", shots=4, mode=allowed),
        "figure7": few_shot(select=selectors, shots=4, mode="scant"),
    }


def paper_exhibits(grids: dict[str, list[Experiment]], rows: list[Row]) -> list[Exhibit]:
    def numbers(experiments: list[Experiment]) -> list[int]:
        return [
            n
            for experiment in experiments
            for n, row in enumerate(rows, 1)
            if row.experiments == [experiment]
        ]

    return [
        Exhibit(name, TITLES[name], AXES.get(name), numbers(each)) for name, each in grids.items()
    ]
