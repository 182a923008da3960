"""Bayesian knowledge tracing: `predictors` has BKT and its variants, and `hmm` their inference."""
