"""The steps of `read_log`, which `pipeline` runs in this order.

1. `sources` finds the files, and `files` reads each into a table.
2. `classify_tables` tells answers from exercises, links and other tables.
3. `long_format` reads a table with a row an answer, and `gradebook` one with a row a student.
4. `exercise_bank` collects the exercises, and `assembly` joins the answers into one log.
"""
