import os

import pytest

from expertbank.github.api import GitHub


@pytest.fixture
def api(github):
    return GitHub.from_environment(os.environ)
