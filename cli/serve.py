"""`whykt serve`."""

from contextlib import suppress
from dataclasses import fields, make_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from .console import tell
from .options import CallOptions, LLMProbability, TracingOptions, given, grouped

app = typer.Typer()

# The service predicts right or wrong, from all of a student's answers.
_OFFERED = [each for each in fields(TracingOptions) if each.name not in ("shots", "task", "graph")]
ServeOptions: Any = make_dataclass("ServeOptions", [(f.name, f.type, f.default) for f in _OFFERED])


@app.command()
@grouped
def serve(
    tracing: ServeOptions,  # pyright: ignore[reportInvalidTypeForm]
    calls: CallOptions,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8000,
    host: Annotated[str, Option(help="Any but loopback needs a token.")] = "127.0.0.1",
    database: Annotated[
        str | None,
        Option(help="An SQLite file or a postgresql:// URL; by default WHYKT_DATABASE, if set."),
    ] = None,
    token_file: Annotated[
        Path | None, Option(help="Holds the token that callers send; or set WHYKT_TOKEN.")
    ] = None,
    llm_probability: LLMProbability = False,
) -> None:
    """Serve live tracing over HTTP, for a learning platform to call after every answer."""
    from .. import service

    def ready(address: str, records: str) -> None:
        tell(f"Serving {address}, with its docs at {address}/docs\nRecords are in {records}")

    settings: Any = given(tracing) | {
        "llm_options": calls.options(),
        "llm_probability": llm_probability,
    }
    with suppress(KeyboardInterrupt):
        service.serve(
            database, host=host, port=port, token_file=token_file, ready=ready, **settings
        )
