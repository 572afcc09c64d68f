from tests.support.action_runner import action  # noqa: F401
from tests.support.github_fixture import github  # noqa: F401
