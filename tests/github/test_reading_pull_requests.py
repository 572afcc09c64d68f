import pytest
from hypothesis import given
from hypothesis import strategies as st

from expertbank.errors import UserError
from expertbank.files.tree import MEGABYTE, Change, TooLarge
from expertbank.github.commits import CommitTree, base_branch, diff_of
from expertbank.github.failures import NotFound
from expertbank.github.pulls import PullName, get_pull, role_of
from tests.support.github_server import REPOSITORY, Symlink


def read(api, pull):
    return get_pull(api, PullName.parse(pull.name))


@pytest.mark.parametrize(
    "text", ["acme/bot.js#12", " acme/bot.js#012\n", "https://github.com/acme/bot.js/pull/12/files?w=1"]
)
def test_a_pull_request_is_named_in_short_or_by_its_address(text):
    assert PullName.parse(text) == PullName("acme/bot.js", 12)


@pytest.mark.parametrize("text", ["", "12", "acme/bot", "acme/bot#0", "acme/..#1", "a/b/c#1", "acme/bot#1x"])
def test_another_name_is_refused_with_the_form_to_use(text):
    with pytest.raises(UserError, match="Write OWNER/REPO#N"):
        PullName.parse(text)


@given(st.from_regex(r"[a./?%]{1,4}/[a./?%]{1,4}#[0-9]{1,3}", fullmatch=True))
def test_no_name_leads_to_another_part_of_the_api(text):
    try:
        parts = PullName.parse(text).path.split("/")[1:]
    except UserError:
        return
    assert len(parts) == 5
    assert not {"", ".", ".."} & set(parts)
    assert not set("?%") & set("".join(parts))


def test_a_pull_request_is_read_in_one_request(github, api):
    opened = github.open_pull({"a.md": "A"}, body="One\r\nTwo", fork=True, draft=True, labels={"Bug"})
    pull = read(api, opened)
    assert (pull.body, pull.author, pull.labels) == ("One\nTwo", "author", {"bug"})
    assert (pull.draft, pull.from_fork, pull.head.sha, pull.created_at.year) == (True, True, opened.head, 2026)
    assert len(github.requests) == 1


def test_a_persons_role_is_read(github, api):
    assert [role_of(api, REPOSITORY, who) for who in ("maintainer", "triager", "x")] == ["admin", "triage", "read"]


def test_before_is_the_merge_base_and_the_rules_are_the_base_branch_of_today(github, api):
    github.commit({"a.md": "old", "b.md": "moves", "c.md": "goes"})
    opened = github.open_pull({"a.md": "new", "b.md": None, "d.md": "moves", "c.md": None, "e.md": "comes"})
    opened.base = github.commit({"a.md": "later"})
    github.commit({"a.md": "latest"})
    pull = read(api, opened)
    diff = diff_of(api, pull)
    assert diff.changes == [
        Change("a.md", "modified"),
        Change("c.md", "deleted"),
        Change("d.md", "renamed", "b.md"),
        Change("e.md", "added"),
    ]
    trees = (diff.before, diff.after, base_branch(api, pull))
    assert [tree.read("a.md", 100) for tree in trees] == [b"old", b"new", b"latest"]
    assert diff.patches["a.md"].endswith("-old\n+new")


@pytest.mark.parametrize(("count", "listed"), [(301, 301), (3001, 3000)])
def test_a_long_list_of_files_is_read_whole_or_said_to_be_short(github, api, count, listed):
    diff = diff_of(api, read(api, github.open_pull({f"{n}.bin": b"\0" for n in range(count)})))
    assert len(diff.changes) == listed
    assert (diff.shortfall is None) if count == listed else ("3,000 of the 3,001" in diff.shortfall)


def test_a_commit_reads_like_any_tree(github, api):
    odd, big = "p/50% off #1 é?.md", b"x" * (MEGABYTE + 1)
    tree = CommitTree(api, REPOSITORY, github.commit({odd: "A", "p/q/b": big, "p/e": "", "link": Symlink("/outside")}))
    assert (tree.files_in("p"), tree.files_in("none"), tree.files_in(odd)) == ([odd, "p/e"], [], [])
    assert tree.files_in("") == ["README.md", "link"]
    assert [tree.read(path, 9) for path in (odd, "p/e", "p", "none", "../../pulls")] == [b"A", b"", None, None, None]
    assert tree.read("p/q/b", 2 * MEGABYTE) == big
    with pytest.raises(TooLarge, match="p/q/b: larger than the limit of 1 MB"):
        tree.read("p/q/b", MEGABYTE)
    with pytest.raises(UserError, match="link: links to a file outside"):
        tree.read("link", MEGABYTE)
    paths = [request.path for request in github.requests]
    assert len(paths) == len(set(paths))


def test_a_folder_of_over_a_thousand_files_is_listed_whole(github, api):
    tree = CommitTree(api, REPOSITORY, github.commit({f"a/b/{n}": "" for n in range(1001)}))
    assert len(tree.files_in("a/b")) == 1001


def test_an_unknown_commit_is_not_an_empty_one(api):
    with pytest.raises(NotFound, match="No commit found"):
        CommitTree(api, REPOSITORY, "0" * 40).read("README.md", 100)
