"""How often a judge agrees with LLMBar, through `expertbank judge check`. Flags that are not listed go to that command.

LLMBar (Zeng et al., 2024, MIT licence) has 419 instructions, each with one output that follows it and one that does
not, as labelled by its authors. Our judge sees one answer at a time, so each pair becomes two labelled answers.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from expertbank.results import RESULT_FILE, read_result
from expertbank.review.agreement.result import JudgeCheck, Rate

SOURCE = "https://github.com/princeton-nlp/LLMBar"
COMMIT = "900616bff90b6c6c8e1681f7d079250637c55992"
SUBSETS = ("Natural", "Adversarial/Neighbor", "Adversarial/GPTInst", "Adversarial/GPTOut", "Adversarial/Manual")
CRITERION = "Does exactly what the question asks for, and does it correctly."


def read_pairs(source, commit):
    """Each with its name. Nothing is checked out, so none of the repository's code is here to be run."""
    with tempfile.TemporaryDirectory() as folder:
        if subprocess.run(["git", "clone", "--quiet", "--bare", "--", source, folder], check=False).returncode:
            sys.exit(f"LLMBar could not be cloned from {source}. Give the path of a clone with --source.")
        for subset in SUBSETS:
            show = ["git", "-C", folder, "show", f"{commit}:Dataset/LLMBar/{subset}/dataset.json"]
            pairs = json.loads(subprocess.run(show, check=True, capture_output=True).stdout)
            yield from ((f"{subset.rpartition('/')[2]} {at}", pair) for at, pair in enumerate(pairs))


def labelled(pairs):
    for name, pair in pairs:
        for side in (1, 2):
            asked = {"name": f"{name} {side}", "question": pair["input"], "answer": pair[f"output_{side}"]}
            yield asked | {"criterion": CRITERION, "label": "pass" if pair["label"] == side else "fail"}


def by_subset(result, judge):
    """The agreement, and the pairs in which it passed the better output and failed the other."""
    subsets = defaultdict(lambda: defaultdict(list))
    for each in result.answers:
        subset, pair, _ = each.name.split()
        if (passed := each.judgements[judge].passed[0]) is not None:
            for row in ("All", subset):
                subsets[row][subset, pair].append(passed == each.should_pass)
    for row, pairs in sorted(subsets.items()):
        answers = [right for pair in pairs.values() for right in pair]
        yield row, Rate.of(answers), Rate.of([all(pair) for pair in pairs.values() if len(pair) == 2])


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--source", default=SOURCE, help="a git address, or the path of a clone")
    parser.add_argument("--commit", default=COMMIT)
    parser.add_argument("--pairs", type=int, help="a random sample of this many, always the same")
    parser.add_argument("--out", type=Path, default=Path("out/llmbar"))
    options, others = parser.parse_known_args(arguments)
    pairs = list(read_pairs(options.source, options.commit))
    random.Random(0).shuffle(pairs)
    options.out.mkdir(parents=True, exist_ok=True)
    file = options.out / "labels.jsonl"
    file.write_text("".join(f"{json.dumps(row)}\n" for row in labelled(pairs[: options.pairs])), encoding="utf-8")
    command = ["judge", "check", str(file), "--out", str(options.out), "--max-cost", "20", *others]
    if (code := subprocess.run([sys.executable, "-m", "expertbank", *command], check=False).returncode) == 2:
        return code
    result = read_result(JudgeCheck, options.out / RESULT_FILE)
    for at, judge in enumerate(result.judges):
        print(f"\n| {judge.model} | Agreement | Both of a pair right |\n|---|---|---|")
        for row in by_subset(result, at):
            print("| {} | {} | {} |".format(*row))
    return code


if __name__ == "__main__":
    sys.exit(main())
