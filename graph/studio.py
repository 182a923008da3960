"""The graph that `langgraph.json` names, for LangGraph Studio.

Variables choose what it traces: `WHYKT_LOG` (by default the simulated demo class),
`WHYKT_EXERCISES`, `WHYKT_GRAPH`, `WHYKT_LLM`, `WHYKT_SELECT` and `WHYKT_TASK`.
"""

import os

# Absolute, since the server loads this file by its path.
from whykt.graph import Tracer  # pyright: ignore[reportMissingImports]

_log = os.environ.get("WHYKT_LOG")
_options = {} if _log else {"select": "similar"}  # so that the demo downloads nothing
for _name in ("exercises", "graph", "llm", "select", "task"):
    if _value := os.environ.get(f"WHYKT_{_name.upper()}"):
        _options[_name] = _value

graph = Tracer(_log or "demo", **_options).graph
