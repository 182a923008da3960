"""Predictors of partial credit.

| Module | Job |
|---|---|
| `predictors` | The default predictor and its baselines |
| `forecast` | What they return, and how a cohort's scores relate to right and wrong |
| `partial_credit` | The default predictor's correction for what a mean score misses |
"""
