"""Mastery of each concept: a cognitive diagnosis model, with skills that change over time.

| Module | Job |
|---|---|
| `estimate` | `KnowledgeFilter`, which gives mastery, intervals and levels. Start here. |
| `skill_model` | The parameters, and how answers follow from skills |
| `filtering`, `inference` | A log as arrays; the update of a student's beliefs |
| `fitting` | The parameters, from a cohort |
| `tag_test` | Whether the tags add anything to the overall score |
| `ratings` | A teacher's corrections |
"""
