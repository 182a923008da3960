"""Predictors of partial credit."""
