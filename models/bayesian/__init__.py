"""Bayesian knowledge tracing: a hidden Markov model for each concept."""
