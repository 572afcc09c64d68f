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
        # A file's later tests of that kind cost as much as its first, and mostly run the same code.
        end_to_end = bool(fixtures & _END_TO_END)
        if (end_to_end and item.path in seen) or item.originalname in _SLOW_AND_PUBLIC:
            item.add_marker("slow")
        if end_to_end:
            seen.add(item.path)
