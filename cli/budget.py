"""`--dry-run` and `--yes`: knowing what a run will cost before it starts."""

import sys
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from .console import show, show_json, tell

if TYPE_CHECKING:
    from ..graph.estimate import Approval, Estimate


@dataclass
class BudgetOptions:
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
                if as_json:
                    show_json(asdict(estimate))
                else:
                    show(str(estimate))
                raise typer.Exit
            if remote and estimate.large:
                self._confirm(estimate)

        return approve

    def _confirm(self, estimate: "Estimate") -> None:
        """Show what a large remote run will cost, and go on only if the user agrees."""
        tell(str(estimate))
        if self.yes:
            return
        if not sys.stdin.isatty():
            message = "this is a large run on a remote server. Add --yes to start it."
            raise typer.BadParameter(message)
        typer.confirm("Send this to the remote server?", abort=True, err=True)
