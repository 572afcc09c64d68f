import pytest

from expertbank.review.fixes.improve import write_fix


@pytest.mark.parametrize(
    ("encoding", "old", "new"),
    [
        ("utf-8", "Be brief.\n", "Say ✓.\n"),
        ("cp1252", "You answer for a café.\n", "Prices are in €.\n"),
        ("cp1251", "Отвечай на вопросы покупателей кратко.\n", "Будь вежлив.\n"),
        ("gbk", "请简短地回答顾客的问题。\n", "保持礼貌。\n"),
        ("utf-16-be", "Answer the customer briefly.\n", "Say ✓.\n"),
        *((each, "\ufeffBe brief.\n", "Say ✓.\n") for each in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-be")),
    ],
)
def test_a_fix_is_written_in_the_encoding_that_was_read(tmp_path, encoding, old, new):
    file, tested = tmp_path / "prompt.md", old.lstrip("\ufeff")
    file.write_bytes(old.encode(encoding))
    write_fix(file, tested, tested + new)
    assert file.read_bytes() == (old + new).encode(encoding)
