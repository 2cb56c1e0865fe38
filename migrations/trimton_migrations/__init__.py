"""Alembic's scripts. To add a revision: `alembic revision --autogenerate --rev-id NNNN -m SUBJECT`."""
