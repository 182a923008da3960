"""Predictors of the option that a student will choose.

| Module | Job |
|---|---|
| `predictors` | The default predictor and its baseline |
| `options` | Each exercise's options and key |
| `candidate_options` | The wrong options of many queries, as flat arrays |
| `error_features` | What a student's past says about how they go wrong |
| `distractors` | The conditional logit over the wrong options |
| `misconception` | The test for a misconception behind a student's wrong choices |
"""
