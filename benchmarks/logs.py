"""The memory and time that `expertbank scenarios import` takes for a large log, with a stand-in model."""

import argparse
import contextlib
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import shop, writer
from tests.support.model_server import ModelServer
from tests.support.repository import Repository

MOST_MEGABYTES = 300
PROMPT = shop.prompt(opening="You answer for a bike shop. " * 60)


def rows(count):
    """All differ. One in a hundred holds a pasted document, and one in a thousand is cut off."""
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghilmnoprstu", k=rng.randint(3, 9))) for _ in range(50_000)]
    for number in range(count):
        said = " ".join([rng.choice([*shop.FACTS]), *rng.choices(words, k=10_000 if number % 100 == 7 else 60), "🚲"])
        turns = [{"role": "user", "content": said}, {"role": "assistant", "content": "Here is what I found. " * 20}]
        line = json.dumps({"request": {"system": PROMPT, "messages": turns}})
        yield (line[:-9] if number % 1000 == 5 else line) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    count = parser.parse_args().rows
    with contextlib.closing(ModelServer()) as server, tempfile.TemporaryDirectory() as folder:
        server.respond = lambda call: writer.checks(call) if call.schema else call.system
        server.write_scenarios = writer.respond
        (repository := Repository(Path(folder, "repo"))).commit({shop.PATH: PROMPT})
        with (log := Path(folder, "log.jsonl")).open("w", encoding="utf-8") as file:
            file.writelines(rows(count))
        command = ["-m", "expertbank", "scenarios", "import", log, "--for", shop.PATH, "--no-cache", "--json"]
        environment = os.environ | {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "stand-in-key"}
        done = subprocess.run(
            [sys.executable, *command], cwd=repository.root, env=environment, stdout=subprocess.PIPE, check=True
        )
        result, used, size = json.loads(done.stdout), resource.getrusage(resource.RUSAGE_CHILDREN), log.stat().st_size
    megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(f"{result['log']['rows']:,} rows in {size / 1e6:,.0f} MB, {result['log']['bad']} bad. {result['reason']}")
    print(f"Peak memory: {megabytes:.0f} MB. CPU time: {used.ru_utime + used.ru_stime:.0f} s.")
    if megabytes >= MOST_MEGABYTES:
        sys.exit("The target was missed.")


if __name__ == "__main__":
    main()
