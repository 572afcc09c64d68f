from tests.support.action_runner import action  # noqa: F401
