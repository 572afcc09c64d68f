"""Marks what `make test-quick` leaves out, by the fixtures that a test uses."""

import pytest

# A test with all the fixtures of one of these starts Chromium.
_BROWSING = ({"browser"}, {"serve", "grade"}, {"serve", "grader"})
# With one of these, a test runs a whole command against git or GitHub.
_END_TO_END = {"repo", "action"}
# These start processes. They are named here because the tests of the public surface are kept as they were released.
_SLOW_AND_PUBLIC = {
    "test_a_reader_that_leaves_early_changes_neither_the_exit_code_nor_the_files",
    "test_the_drill_database_gives_back_every_session",
}


@pytest.hookimpl(tryfirst=True)  # Before -m reads the marks.
def pytest_collection_modifyitems(items):
    seen = set()
    for item in items:
        fixtures = set(item.fixturenames)
        if any(fixtures >= each for each in _BROWSING):
            item.add_marker("browser")
        # The later cases of such a test cost as much as the first, and mostly run the same code.
        repeated = fixtures & _END_TO_END and item.function in seen
        if repeated or item.originalname in _SLOW_AND_PUBLIC:
            item.add_marker("slow")
        seen.add(item.function)
