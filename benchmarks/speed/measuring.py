"""Wall time, CPU and peak memory of a command and everything that it starts. Linux only."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

SAMPLE_SECONDS = 0.1
LONGEST_RUN = 900


@dataclass(frozen=True)
class Measured:
    code: int
    out: str
    err: str
    wall: float
    cpu: float
    megabytes: float


def measure(command, folder, environment):
    out, err = folder.parent / "stdout", folder.parent / "stderr"
    with out.open("w") as stdout, err.open("w") as stderr:
        started = time.perf_counter()
        streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
        process = subprocess.Popen(list(map(str, command)), cwd=folder, env=environment, process_group=0, **streams)
    watcher = _Watcher(process.pid)
    watcher.start()
    try:
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
    finally:
        watcher.ended.set()
        watcher.join()
        _kill_group(process.pid)
    # The kernel knows the exact peak of the largest process; only sampling can add up several.
    peak = max(watcher.peak, usage.ru_maxrss * 1024)
    cpu = usage.ru_utime + usage.ru_stime
    return Measured(process.returncode, out.read_text(), err.read_text(), wall, cpu, peak / 1e6)


class _Watcher(threading.Thread):
    def __init__(self, pid):
        super().__init__()
        self.root, self.peak, self.ended = pid, 0, threading.Event()

    def run(self):
        earlier, deadline = set(), time.monotonic() + LONGEST_RUN
        while not self.ended.wait(SAMPLE_SECONDS):
            resident = dict(_resident_bytes(self.root))
            # Between fork and exec a child shows its parent's memory, so each counts from its second sighting.
            self.peak = max(self.peak, sum(size for pid, size in resident.items() if pid in earlier))
            earlier = set(resident)
            if time.monotonic() > deadline:
                _kill_group(self.root)


def _resident_bytes(pid):
    with contextlib.suppress(OSError):  # It has just ended.
        yield pid, int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from _resident_bytes(int(child))


def _kill_group(pid):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
