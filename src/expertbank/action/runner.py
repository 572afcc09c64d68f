"""What a step hands to the runner: its log, annotations, outputs and job summary."""

import contextlib
import os
import secrets
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from expertbank.errors import UserError
from expertbank.llm.models import secrets_in
from expertbank.safety.escaping import log_text, printable, shorten
from expertbank.safety.redaction import redact

# The runner drops a summary past 1 MiB whole. The rest is room for what is added after the report.
SUMMARY_BYTES = 1_000_000
SUMMARY_CHARACTERS = SUMMARY_BYTES // 4
"""A report of this length fits in any script."""

_SECRET_WORDS = ("TOKEN", "API_KEY", "API-KEY")


class Runner:
    """Nothing leaves through here unredacted. A mode adds the secrets that it learns of to `secrets`."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = environment
        self.workspace = Path(environment.get("GITHUB_WORKSPACE") or ".")
        found = (value.strip() for name, value in environment.items() if name.endswith(_SECRET_WORDS))
        self.secrets = [value for value in found if len(value) >= 8] + secrets_in(environment)

    @property
    def workflow(self) -> str:
        """The workflow's file name, which is the same for every event and branch."""
        path = self.environment.get("GITHUB_WORKFLOW_REF", "").partition("@")[0]
        return path.rpartition("/")[2] or self.environment.get("GITHUB_WORKFLOW", "")

    @property
    def run_url(self) -> str:
        parts = [self.environment.get(f"GITHUB_{name}") for name in ("SERVER_URL", "REPOSITORY", "RUN_ID")]
        return "{}/{}/actions/runs/{}".format(*parts) if all(parts) else ""

    def redact(self, text: str) -> str:
        return redact(text, self.secrets)

    def log(self, message: str) -> None:
        print(log_text(self.redact(message)), file=sys.stderr, flush=True)

    def annotate(self, level: Literal["notice", "warning", "error"], message: str, **properties: object) -> None:
        """Properties are title, file, line and endLine."""
        named = ",".join(
            f"{name}={self._escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
            for name, value in ({"title": "expertbank"} | properties).items()
        )
        print(f"::{level} {named}::{self._escaped(message)}", flush=True)

    def set_outputs(self, outputs: Mapping[str, str]) -> None:
        lines = []
        for name, value in outputs.items():
            text, end = printable(self.redact(value)), secrets.token_hex(16)
            lines.append(f"{name}<<{end}\n{text}\n{end}\n" if "\n" in text else f"{name}={text}\n")
        self._append("GITHUB_OUTPUT", "".join(lines))

    def summarize(self, markdown: str) -> None:
        data = self.redact(markdown).strip().encode(errors="replace")
        cut = "\n\n(Cut short. The saved report is whole.)" if len(data) > SUMMARY_BYTES else ""
        self._append("GITHUB_STEP_SUMMARY", f"{data[:SUMMARY_BYTES].decode(errors='ignore')}{cut}\n\n")

    def hand_back(self, folder: Path) -> None:
        """The container runs as root, and a runner cannot clear away what root owns."""
        homes = (self.workspace, Path(self.environment.get("RUNNER_TEMP") or self.workspace))
        if not hasattr(os, "geteuid") or os.geteuid() != 0 or not any(map(folder.is_relative_to, homes)):
            return
        with contextlib.suppress(OSError):
            owner = self.workspace.stat()
            for path in (folder, *folder.rglob("*")):
                os.lchown(path, owner.st_uid, owner.st_gid)

    def _escaped(self, text: str) -> str:
        text = shorten(log_text(self.redact(text)), 4000)
        return text.replace("%", "%25").replace("\n", "%0A")

    def _append(self, variable: str, text: str) -> None:
        if not (path := self.environment.get(variable)):
            return
        try:
            with Path(path).open("a", encoding="utf-8", newline="\n") as file:
                file.write(text)
        except OSError as error:
            raise UserError(f"{variable} cannot be written ({error.strerror}). Free space on the runner.") from error
