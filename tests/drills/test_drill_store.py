import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from expertbank.drills.practice.store import MIGRATIONS, Store, StoreFailed

RENAME = "UPDATE sessions SET body = json_set(body, '$.role', json_extract(body, '$.role') || ' II')"


def run(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.fixture
def first_release(tmp_path):
    run(tmp_path / "practice.sqlite", Path(__file__).with_name("practice-v1.sql").read_text())
    return tmp_path / "practice.sqlite"


def test_a_file_of_version_1_opens_with_all_that_it_holds(first_release):
    with closing(Store(first_release)) as store:
        session = store.session("s1")
        [drill], (scored, failed, interrupted) = store.drills(session), store.submissions(session)
    assert (session.company_name, drill.id, drill.requirements) == ("Acme", "d1", ["Gives the sum."])
    assert (scored.evaluation.feedback.overall_score, scored.evaluation.dropped_points) == (8, 1)
    assert scored.feedback_file_path.endswith("14-30/acme_sre.md")
    assert (failed.status, failed.problem) == ("unscored", "The model is unavailable.")
    assert (interrupted.status, interrupted.solution) == ("unscored", "add = max")


def test_a_new_file_has_the_layout_of_an_upgraded_one_and_is_private(first_release, tmp_path):
    def layout(path):
        Store(path).close()
        with closing(sqlite3.connect(path)) as database:
            return sorted("".join(sql.split()) for [sql] in database.execute("SELECT sql FROM sqlite_master") if sql)

    assert layout(tmp_path / "new.sqlite") == layout(first_release)
    assert (tmp_path / "new.sqlite").stat().st_mode & 0o077 == 0


def test_a_later_release_upgrades_the_file_once_and_this_one_then_refuses_it(first_release, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("expertbank.drills.practice.store.MIGRATIONS", [*MIGRATIONS, (RENAME,)])
        for _ in range(2):
            with closing(Store(first_release)) as store:
                assert store.session("s1").role == "SRE II"
    before = first_release.read_bytes()
    with pytest.raises(StoreFailed, match=r"practice\.sqlite: has version \d, from a newer .* Upgrade expertbank"):
        Store(first_release)
    assert first_release.read_bytes() == before


def test_an_upgrade_that_fails_leaves_the_file_as_it_was(first_release, monkeypatch):
    monkeypatch.setattr("expertbank.drills.practice.store.MIGRATIONS", [*MIGRATIONS, (RENAME, "DROP TABLE missing")])
    before = first_release.read_bytes()
    with pytest.raises(StoreFailed, match="no such table"):
        Store(first_release)
    assert first_release.read_bytes() == before


def test_a_damaged_record_is_named_as_such(first_release):
    run(first_release, "UPDATE drills SET body = '{}'")
    with closing(Store(first_release)) as store, pytest.raises(StoreFailed, match="damaged record"):
        store.drills(store.session("s1"))
