"""The `code` task: the next program, and the tests that it will fail."""
