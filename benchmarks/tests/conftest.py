from tests.support.isolation import isolated  # noqa: F401
