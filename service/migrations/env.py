"""Alembic's entry. `Database` opens the connection and holds the lock."""

from alembic import context

connection = context.config.attributes["connection"]
context.configure(connection, version_table="whykt_version", transactional_ddl=True)
context.run_migrations()
