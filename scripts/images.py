"""Building an image and running a step in it: with Docker where a daemon answers, else with buildah."""

import json
import os
import shutil
import ssl
import subprocess
import sys

from scripts.tools import ROOT, TOOLS, output_of, run

SUITE = "trixie"
# What Debian's slim image leaves out.
NOT_IN_SLIM = ("usr/share/doc", "usr/share/info", "usr/share/locale", "usr/share/man")


def engine():
    if shutil.which("docker") and subprocess.run(["docker", "info"], capture_output=True, check=False).returncode == 0:
        return Docker()
    if shutil.which("buildah") and shutil.which("debootstrap") and os.geteuid() == 0:
        return Buildah()
    sys.exit("This check needs a Docker daemon, or buildah and debootstrap as root.")


def _flags(flag, values):
    return [part for value in values for part in (flag, str(value))]


def _captured(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    return done.returncode, done.stdout


class Docker:
    def prepare(self):
        pass

    def build(self, dockerfile, tag):
        run("docker", "build", "--file", dockerfile, "--tag", tag, ".", cwd=ROOT)

    def size(self, tag):
        return int(output_of("docker", "image", "inspect", "--format", "{{.Size}}", tag))

    def run(self, tag, variables, shared, workdir, command=()):
        """`shared` is a folder that has the same path inside. With no `command`, the image's entry point runs."""
        options = ["--volume", f"{shared}:{shared}", "--workdir", str(workdir), *_flags("--entrypoint", command[:1])]
        options += _flags("--env", map("=".join, variables.items()))
        return _captured("docker", "run", "--rm", "--network", "host", *options, tag, *command[1:])


class Buildah:
    """Needs no registry: the base image is made from Debian's packages, once."""

    folder = TOOLS / "image"
    base = f"localhost/debian:{SUITE}"
    buildah = ("buildah", "--root", f"{folder}/storage", "--runroot", f"{folder}/state", "--storage-driver", "vfs")

    def prepare(self):
        if _captured(*self.buildah, "inspect", "--type", "image", self.base)[0] == 0:
            return
        root = self.folder / "rootfs"
        if not (root / "etc" / "debian_version").exists() or (root / "debootstrap").exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            run("debootstrap", "--variant=minbase", SUITE, root)
        (root / "etc/dpkg/dpkg.cfg.d/slim").write_text("".join(f"path-exclude /{path}/*\n" for path in NOT_IN_SLIM))
        for path in (*NOT_IN_SLIM, "var/cache/apt", "var/lib/apt/lists"):
            shutil.rmtree(root / path, ignore_errors=True)
            (root / path).mkdir()
        container = output_of(*self.buildah, "from", "scratch")
        run(*self.buildah, "add", "--quiet", container, root, "/")
        run(*self.buildah, "commit", "--quiet", "--rm", container, self.base)

    def build(self, dockerfile, tag):
        # pip trusts what this machine trusts, such as a company's proxy. Neither mount stays in the image.
        mounts = []
        if authorities := ssl.get_default_verify_paths().cafile:
            (self.folder / "pip.conf").write_text("[global]\ncert = /run/authorities.pem\n")
            mounts = [f"{authorities}:/run/authorities.pem:ro", f"{self.folder}/pip.conf:/etc/pip.conf:ro"]
        options = ["--isolation", "chroot", "--pull-never", "--build-arg", f"BASE_IMAGE={self.base}"]
        _captured(*self.buildah, "rmi", tag)
        run(*self.buildah, "build", *options, *_flags("--volume", mounts), "-f", dockerfile, "-t", tag, ".", cwd=ROOT)

    def size(self, tag):
        manifest = json.loads(self._inspect(tag)["Manifest"])
        return sum(layer["size"] for layer in manifest["layers"])

    def run(self, tag, variables, shared, workdir, command=()):
        options = ["--isolation", "chroot", "--volume", f"{shared}:{shared}", "--workingdir", str(workdir)]
        options += _flags("--env", map("=".join, variables.items()))
        command = command or self._inspect(tag)["OCIv1"]["config"]["Entrypoint"]
        container = output_of(*self.buildah, "from", "--pull-never", tag)
        try:
            return _captured(*self.buildah, "run", *options, container, "--", *command)
        finally:
            _captured(*self.buildah, "rm", container)

    def _inspect(self, tag):
        return json.loads(output_of(*self.buildah, "inspect", "--type", "image", tag))
