from benchmarks import detection


def test_the_benchmark_reports_accuracy_and_confusions(tmp_path, monkeypatch, capsys):
    (tmp_path / "security").mkdir()
    (tmp_path / "security/right.md").write_text("You triage malware.")
    (tmp_path / "security/wrong.md").write_text("Be brief.")
    monkeypatch.setattr("sys.argv", ["detection.py", str(tmp_path), "--misses"])
    detection.main()
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[0] == "Accuracy: 1 of 2 (50.0%)"
    assert "security 1 1" in lines
    assert lines[-1] == "security/wrong.md: general, as its content matches no specialist"
