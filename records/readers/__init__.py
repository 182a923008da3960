"""The steps of `read_log`: sources, then tables, then each table's answers, then one log."""
