"""The benchmark's own environment, and its apps on loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
APPS = HERE / "apps"
_STREAMLIT = ("headless=true", "address=127.0.0.1", "fileWatcherType=none", "enableCORS=false")


def prepare(folder):
    """Installs the frameworks and builds the React app, unless an earlier run has."""
    if not (folder / "env").exists():
        subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
        subprocess.run([python_in(folder), "-m", "pip", "install", "-qr", HERE / "requirements.txt"], check=True)
    shutil.copytree(APPS / "react", folder / "react", dirs_exist_ok=True)
    if not (folder / "react/node_modules").exists():
        subprocess.run(["npm", "install", "--silent"], cwd=folder / "react", check=True)
    options = (
        "--bundle",
        "--minify",
        "--jsx=automatic",
        "--loader:.png=dataurl",
        "--outdir=build",
        "--log-level=error",
    )
    subprocess.run(["node_modules/.bin/esbuild", "app.jsx", *options], cwd=folder / "react", check=True)


def python_in(folder):
    return folder / "env/bin/python"


@contextlib.contextmanager
def serving(folder, app, faults):
    """Gives the port."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [APPS / f"{app}_app.py", str(port)]
    if app == "streamlit":
        flags = [f"--server.{each}" for each in (*_STREAMLIT, f"port={port}")]
        command = ["-m", "streamlit", "run", command[0], *flags, "--browser.gatherUsageStats=false"]
    given = {"FAULTS": " ".join(faults), "REACT_BUILD": str(folder / "react/build"), "GRADIO_ANALYTICS_ENABLED": "0"}
    environment = {"PATH": os.defpath, "HOME": str(folder), **given}
    with (folder / f"{app}.log").open("a") as log:
        server = subprocess.Popen([python_in(folder), *command], env=environment, stdout=log, stderr=log, cwd=folder)
    try:
        while not _listens(port):
            if server.poll() is not None:
                sys.exit(f"The {app} app did not start. See {log.name}.")
            time.sleep(0.2)
        yield port
    finally:
        server.kill()
        server.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
