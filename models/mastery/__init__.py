"""Mastery of each concept, from a Rasch model of exercises and a Kalman filter of the student.

| Module | Job |
|---|---|
| `rasch` | How easy each exercise is, fitted on a cohort |
| `kalman` | A student's ability and skills, updated after each answer |
| `estimate` | `KnowledgeFilter`, which turns those into mastery, intervals and levels |
"""
