import contextlib
import resource
import sys

import pytest

from expertbank.llm.cache import FILE_NAME
from tests.support import shop

PAGE = 4096


def overwritten(data, start, length):
    return data[:start] + b"\xa5" * length + data[start + length :]


DAMAGE = {
    "garbage": lambda data: b"not a database\n" * 1000,
    "truncated": lambda data: data[: len(data) // 2],
    "pages in the middle": lambda data: overwritten(data, len(data) // PAGE // 2 * PAGE, 2 * PAGE),
}


def outcomes(ran):
    return [(each["outcome"], each["base"], each["head"]) for each in ran.json["files"][0]["scenarios"]]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_set_aside_and_the_new_one_works(edited, cli, tmp_path, damage):
    review, file = ("review", "--json", "--cache-dir", tmp_path / "cache"), tmp_path / "cache" / FILE_NAME
    sound = cli(*review)
    file.write_bytes(DAMAGE[damage](file.read_bytes()))

    after = cli(*review)

    assert (after.code, outcomes(after)) == (0, outcomes(sound))
    assert file.with_name(f"damaged-{FILE_NAME}").exists()
    cli(*review)  # Replies that were read before the damage came to light went aside with it.
    assert cli(*review).json["usage"]["requests"] == 0


@pytest.mark.slow
def test_damage_inside_a_stored_answer_is_not_scored(edited, cli, tmp_path):
    review, file = ("review", "--json", "--cache-dir", tmp_path / "cache"), tmp_path / "cache" / FILE_NAME
    sound = cli(*review)
    data = file.read_bytes()
    file.write_bytes(overwritten(data, data.index(b"It is in aisle 2,") + 9, 5))

    assert outcomes(cli(*review)) == outcomes(sound)


@contextlib.contextmanager
def no_file_beyond(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "dont_write_bytecode", True)  # Python would keep a cut-off .pyc file.
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("room", [0, 150_000], ids=["from the start", "halfway"])
@pytest.mark.slow
def test_a_full_disk_under_the_cache_is_a_clear_error(edited, cli, tmp_path, room):
    review = ("review", "--json", "--concurrency", 2, "--cache-dir", tmp_path / "cache")
    with no_file_beyond(room):
        full = cli(*review)

    assert (full.code, full.out) == (2, "")
    assert f"{tmp_path / 'cache' / FILE_NAME}: the cache cannot be used" in full.err
    assert "Free space" in full.err
    freed = cli(*review).json
    assert freed["verdict"] == "pass"
    assert (freed["usage"]["requests"] < 50) == bool(room)


@pytest.mark.slow
def test_a_full_disk_under_out_keeps_the_result_and_the_earlier_files(edited, model, cli, tmp_path):
    out = tmp_path / "out"
    cli("review", "--out", out)
    earlier = {file.name: file.read_bytes() for file in out.iterdir()}
    edited.write({shop.PATH: (edited.root / shop.PATH).read_text() + "Be brief.\n"})

    with no_file_beyond(100):
        full = cli("review", "--json", "--no-cache", "--out", out)

    assert full.code == 2
    assert f"{out / 'result.json'}: cannot be written" in full.err
    assert "Free space" in full.err
    assert full.json["verdict"] == "pass"
    assert {file.name: file.read_bytes() for file in out.iterdir()} == earlier
