"""`--dry-run` and `--yes`: knowing what a run will cost before it starts."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from .console import confirm_spending, show, show_json

if TYPE_CHECKING:
    from ..graph.estimate import Approval, Estimate


@dataclass
class Spending:
    dry_run: Annotated[
        bool,
        Option("--dry-run", help="Estimate calls and tokens, and stop.", rich_help_panel="LLM"),
    ] = False
    yes: Annotated[
        bool, Option("--yes", help="Don't ask before a large remote run.", rich_help_panel="LLM")
    ] = False

    def approval(self, as_json: bool) -> "Approval":
        def approve(estimate: "Estimate", remote: bool) -> None:
            if self.dry_run:
                show_json(asdict(estimate)) if as_json else show(str(estimate))
                raise typer.Exit
            if remote and estimate.large:
                confirm_spending(estimate, self.yes)

        return approve
