"""What a child process that runs other people's files is allowed to inherit."""

import os

# Enough to start an interpreter and its version manager's shim, and nothing that holds a key.
_HARMLESS = ("PATH", "HOME", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT", "LANG", "TZ")


def without_secrets() -> dict[str, str]:
    return {name: os.environ[name] for name in _HARMLESS if name in os.environ}
