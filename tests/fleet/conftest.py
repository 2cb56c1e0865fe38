from tests.stored import desk, postgres

__all__ = ["desk", "postgres"]
