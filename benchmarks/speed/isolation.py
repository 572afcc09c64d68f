"""A network namespace with only loopback, since promptfoo tries to send an event even with its telemetry off."""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

_SET_INTERFACE_FLAGS, _UP = 0x8914, 0x1


def restart_offline(arguments):
    """Replaces this process with Python run on `arguments`. Returns only where no namespace can be made."""
    if not shutil.which("unshare"):
        return
    for command in (["unshare", "--net"], ["unshare", "--net", "--map-root-user"]):
        if subprocess.run([*command, "true"], check=False, stderr=subprocess.DEVNULL).returncode == 0:
            os.execvp("unshare", [*command, sys.executable, *arguments])


def raise_loopback():
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
