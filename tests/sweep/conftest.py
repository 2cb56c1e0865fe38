import contextlib
import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from trimton.cli import main
from trimton.sweep.cache import Cache

DATA = Path(__file__).parents[1] / "data"


class Project:
    def __init__(self, folder):
        self.folder = folder.resolve()

    def copy(self, name):
        return Path(shutil.copy(DATA / name, self.folder)).name

    def sweep(self, *words, **variables):
        variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "GITHUB_ACTIONS": None, **variables}
        with contextlib.chdir(self.folder):
            done = CliRunner().invoke(main, ["sweep", *map(str, words)], env=variables, catch_exceptions=False)
        self.stdout, self.stderr = done.stdout, done.stderr
        return done.exit_code

    @property
    def document(self):
        return json.loads((self.folder / "trimton-out/sweep.json").read_text())


@pytest.fixture
def project(tmp_path):
    yield (made := Project(tmp_path))
    shutil.rmtree(Cache(made.folder).folder, ignore_errors=True)
