"""The checker: it reads what an LLM wrote, and holds it against the facts of a trace."""
