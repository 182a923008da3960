"""The HTTP routes: parse, call, reply."""
