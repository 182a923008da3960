"""For the teacher: mastery tables, exercise statistics, recommendations and reports."""
