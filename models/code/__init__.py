"""Predictors of the next program, and of the tests that it fails."""
