"""A conftest.py for the output folder, which is often inside a project whose bare `pytest` would collect it."""

import re
from collections.abc import Collection
from pathlib import Path

NAME = "conftest.py"
TEXT = '''\
"""Written by Trimton. The failing test here runs only where you name it or this folder, and not with your own tests."""

import sys
from pathlib import Path


def pytest_ignore_collect(collection_path, config):
    folder = Path(__file__).resolve().parent
    # To load this file, pytest let it hide your own conftest module, and this folder your other modules.
    sys.path[:] = [each for each in sys.path if Path(each).resolve() != folder]
    for _, plugin in config.pluginmanager.list_name_plugin():
        if getattr(plugin, "__name__", None) == __name__ and plugin.__doc__ != __doc__:
            sys.modules[__name__] = plugin
    is_named = any((config.invocation_params.dir / each).resolve() == folder for each in config.args)
    return True if not is_named and collection_path.resolve() == folder / "test_regression.py" else None
'''
_OUR_FOLDERS = re.compile(r"(?:earlier|result)-\d+|__pycache__")


def is_project(folder: Path, ours: Collection[str]) -> bool:
    """Whether it has code or folders of the user's, whose tests a conftest.py there would apply to."""
    theirs = (path for path in folder.iterdir() if path.name not in ours and not path.name.startswith("."))
    return any(path.suffix == ".py" or (path.is_dir() and not _OUR_FOLDERS.fullmatch(path.name)) for path in theirs)
