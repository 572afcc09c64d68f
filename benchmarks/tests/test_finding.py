from benchmarks import finding
from tests.support.repository import Repository


def test_the_benchmark_counts_edits_and_other_commits(tmp_path):
    repo = Repository(tmp_path / "clones/shop_desk")
    repo.commit({"a.py": 'SYSTEM = "Loans last 21 days."', "prompts/a.md": "---\nmodel: a\n---\nHello."})
    edits = [
        ("a.py", {"a.py": 'SYSTEM = "Loans are free."'}),
        ("prompts/a.md", {"prompts/a.md": "---\nmodel: b\n---\nHello."}),
        ("b.py", {"b.py": "x = 1"}),
        ("-", {"b.py": "x = 2"}),
    ]
    rows = "".join(f"shop/desk\t{repo.commit(files)}\t{path}\n" for path, files in edits)
    (tmp_path / "edits.tsv").write_text(f"repo\tcommit\tpath\n{rows}")
    totals = finding.report(tmp_path / "edits.tsv", tmp_path / "clones")
    assert totals == {"all": dict.fromkeys([finding.RUNS, finding.HEADER, finding.MISSED, finding.QUIET], 1)}
