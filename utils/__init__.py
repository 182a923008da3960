"""General utilities: errors, output files, folders, progress, optional parts and arrays."""
