"""A file for each version of the database."""
