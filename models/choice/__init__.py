"""Predictors of the option that a student will choose."""
