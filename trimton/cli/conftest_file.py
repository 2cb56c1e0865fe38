"""A conftest.py for the output folder, which is often inside a project whose bare `pytest` would collect it."""

NAME = "conftest.py"
TEXT = '''\
"""Written by Trimton. The failing test here runs only where you name it or this folder, and not with your own tests."""

from pathlib import Path


def pytest_ignore_collect(collection_path, config):
    folder = Path(__file__).resolve().parent
    is_named = any((config.invocation_params.dir / each).resolve() == folder for each in config.args)
    return True if not is_named and collection_path.resolve() == folder / "test_regression.py" else None
'''
