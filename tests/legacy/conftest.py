import os
import shutil
from pathlib import Path

import playwright
import pytest

from tests.support import shop
from tests.support.action_runner import action  # noqa: F401


@pytest.fixture(autouse=True)
def _node_and_shop(monkeypatch, model):
    model.respond = shop.answer_or_judge
    if not shutil.which("node"):
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{Path(playwright.__file__).parent / 'driver'}")
