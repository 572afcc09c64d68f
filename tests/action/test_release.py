"""What a release leaves in the repository."""

import subprocess

import yaml

from tests.support.repository import Repository
from tests.support.workflows import ROOT

ACTIONS = ("action.yml", "grade/action.yml")


def test_a_release_pins_both_images_and_moves_the_major_tag(tmp_path):
    origin, clone = Repository(tmp_path / "origin"), Repository(tmp_path / "clone")
    clone.commit({name: (ROOT / name).read_text() for name in ACTIONS})
    for setting in (("user.name", "Release"), ("user.email", "release@example.com")):
        clone.git("config", *setting)
    clone.git("remote", "add", "origin", str(origin.root))

    def release(version, digest):
        clone.git("switch", "--quiet", "--force", "main")
        images = [f"registry.example/acme/{name}@sha256:{digest}" for name in ("review", "grade")]
        command = [ROOT / "scripts/tag-release.sh", version, *images]
        return subprocess.run(command, cwd=clone.root, capture_output=True, check=False).returncode

    def images_at(tag):
        return [yaml.safe_load(origin.git("show", f"{tag}:{name}"))["runs"]["image"] for name in ACTIONS]

    assert [release("1.1.0", "a" * 64), release("1.2.0", "b" * 64)] == [0, 0]
    assert [release("1.2.0", "c" * 64) != 0, release("1.3.0", "latest") != 0] == [True, True]
    assert images_at("v1") == [
        f"docker://registry.example/acme/{name}@sha256:{'b' * 64}" for name in ("review", "grade")
    ]
    assert images_at("v1.1.0")[0].endswith("a" * 64)
    assert "image: Dockerfile" in clone.git("show", "main:action.yml")
