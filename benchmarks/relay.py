"""A model server whose replies are written by whoever reads its folder, for a model-played trial.

Each request becomes NAME.request, with any images beside it. It is answered when NAME.reply appears. The folder
outlives the server, so a trial that is started again finds its replies.
"""

import argparse
import base64
import hashlib
import json
import re
import threading
import time
from collections import Counter
from pathlib import Path

from tests.support.model_server import ModelServer, UsesTool

_CALL = re.compile(r"^CALL ([\w-]+) (\{.*\})[ \t]*$", re.MULTILINE)
_CALLING = (
    "To call tools, end the reply with one line for each call, of the form CALL name {JSON arguments}. The results "
    "come in a later request, so do not write them. A reply with no such line is the answer to the user."
)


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
        said = reply.read_text(encoding="utf-8").rstrip("\n")
        if not call.tools or not (calls := [(name, json.loads(given)) for name, given in _CALL.findall(said)]):
            return said
        return UsesTool(*calls[0], _CALL.sub("", said).strip(), tuple(calls[1:]))


def _readable(call):
    parts, images = [f"=== SYSTEM ===\n{call.system}"], []
    if call.tools:
        tools = "\n".join(json.dumps(each, ensure_ascii=False) for each in call.body["tools"])
        parts.append(f"=== TOOLS ===\n{tools}\n{_CALLING}")
    for turn in call.body["messages"]:
        blocks = turn["content"] if isinstance(turn["content"], list) else [{"text": turn["content"]}]
        lines = []
        for block in blocks:
            if block.get("type") == "image":
                images.append(base64.b64decode(block["source"]["data"]))
            if block.get("type") == "tool_use":
                lines.append(f"CALL {block['name']} {json.dumps(block['input'], ensure_ascii=False)}")
            elif block.get("type") == "tool_result":
                lines.append(f"[{'error' if block['is_error'] else 'result'} of the call]\n{block['content']}")
            elif block.get("type") != "thinking":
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
