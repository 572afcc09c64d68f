import os

import pytest

from expertbank.github.api import GitHub
from tests.support.github_fixture import github  # noqa: F401


@pytest.fixture
def api(github):  # noqa: F811
    return GitHub.from_environment(os.environ)
