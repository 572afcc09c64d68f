"""Finding the outside tools that the checks run, and installing the missing ones under .tools/."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"


def run(*command, **options):
    done = subprocess.run([str(part) for part in command], check=False, text=True, **options)
    if done.returncode:
        sys.exit(f"{Path(command[0]).name} failed with exit code {done.returncode}.")
    return done


def output_of(*command, **options):
    return run(*command, stdout=subprocess.PIPE, **options).stdout.strip()


def program(name, conda_package, suits=lambda path: True):
    installed = TOOLS / "conda" / "bin" / name
    for path in (shutil.which(installed), shutil.which(name)):
        if path and suits(path):
            return path
    if not shutil.which("micromamba"):
        sys.exit(f"This check needs {conda_package}. Put it on PATH, or install micromamba, which will fetch it.")
    verb = "install" if (TOOLS / "conda" / "conda-meta").is_dir() else "create"
    run("micromamba", verb, "--quiet", "--yes", "--prefix", TOOLS / "conda", "-c", "conda-forge", conda_package)
    return installed


def npm_package(name, version):
    folder = TOOLS / "npm" / "node_modules" / name
    manifest = folder / "package.json"
    if not manifest.exists() or f'"version": "{version}"' not in manifest.read_text():
        if not shutil.which("npm"):
            sys.exit(f"This check needs npm, to fetch {name}.")
        options = ("--ignore-scripts", "--no-audit", "--no-fund", "--save-exact")
        run("npm", "install", "--prefix", TOOLS / "npm", *options, f"{name}@{version}")
    return folder
