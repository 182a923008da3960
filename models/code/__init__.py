"""Predictors of a student's next program, and of the tests that it will fail.

| Module | Job |
|---|---|
| `writer` | `Writer`, the base of these predictors, and `Program`, which they return |
| `predictors`, `library` | Those that pick an existing program; the cohort's programs |
| `okt/` | Those that generate one |
| `stages` | A submission's verdicts as three stages, and the cohort's pass rates |
| `features`, `forecast` | The probability of passing each stage, for one student |
"""
