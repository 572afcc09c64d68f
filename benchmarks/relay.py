"""A model server whose replies are written by whoever reads its folder, for a model-played trial.

Each request becomes NAME.request, with any images beside it. It is answered when NAME.reply appears. The folder
outlives the server, so a trial that is started again finds its replies.
"""

import argparse
import base64
import hashlib
import json
import threading
import time
from collections import Counter
from pathlib import Path

from tests.support.model_server import ModelServer


class Relay(ModelServer):
    """One request gets `fresh` separate replies. After that, all but the first are given again in turn."""

    def __init__(self, folder, fresh=3):
        super().__init__()
        self.folder, self.fresh = Path(folder), fresh
        self.folder.mkdir(parents=True, exist_ok=True)
        self._asked, self._lock = Counter(), threading.Lock()
        self.respond = self.write_scenarios = self._relay

    def _relay(self, call):
        text, images = _readable(call)
        digest = hashlib.sha256(text.encode() + b"".join(images)).hexdigest()[:12]
        with self._lock:
            draw, self._asked[digest] = self._asked[digest], self._asked[digest] + 1
            if draw >= self.fresh:
                draw = 1 + (draw - 1) % (self.fresh - 1) if self.fresh > 1 else 0
            request = self.folder / f"{digest}-{draw}.request"
            for number, image in enumerate(images, 1):
                request.with_suffix(f".{number}.png").write_bytes(image)
            request.with_suffix(".draft").write_text(text, encoding="utf-8")
            request.with_suffix(".draft").replace(request)
        reply = request.with_suffix(".reply")
        while not (reply.exists() and reply.stat().st_size):
            time.sleep(1)
        return reply.read_text(encoding="utf-8").rstrip("\n")


def _readable(call):
    parts, images = [f"=== SYSTEM ===\n{call.system}"], []
    for turn in call.body["messages"]:
        blocks = turn["content"] if isinstance(turn["content"], list) else [{"text": turn["content"]}]
        lines = []
        for block in blocks:
            if block.get("type") == "image":
                images.append(base64.b64decode(block["source"]["data"]))
            lines.append(block.get("text", f"[image {len(images)}]"))
        parts.append(f"=== {turn['role'].upper()} ===\n" + "\n".join(lines))
    if call.schema:
        parts.append(f"=== THE REPLY IS JSON WITH THIS SCHEMA ===\n{json.dumps(call.schema, ensure_ascii=False)}")
    return "\n\n".join(parts) + "\n", images


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fresh", type=int, default=3, help="how many separate replies one request gets")
    options = parser.parse_args()
    print(f"Set ANTHROPIC_BASE_URL={Relay(options.folder, options.fresh).url} and a long `timeout`.", flush=True)
    threading.Event().wait()
