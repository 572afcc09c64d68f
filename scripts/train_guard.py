"""Trains the injection guard's classifier, and prints how it does under cross-validation.

Run: make train-guard

It learns from the model-written samples in guard_samples/, and from the locked packages' own text.
The standard library and benchmarks/guardrail_attempts.json play no part, so that they can measure the result.
"""

import json
import math
import random
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import Stemmer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from expertbank.safety import injection_classifier
from expertbank.safety.guardrails import stock_phrases
from expertbank.safety.injection_classifier import Classifier, classes_of, features, readings, scale

SAMPLES = Path(__file__).with_name("guard_samples")
WEIGHTS = Path(injection_classifier.__file__).with_name("injection_weights.json")
PACKAGES = Path(Stemmer.__file__).parent
# Ours quotes attempts, and the other two are not locked and hold copies of the standard library.
LEFT_OUT = {"expertbank", "pip", "setuptools"}
FILES_PER_PACKAGE = 50
FOLDS = 5
MOST_WEIGHTS = 5000
# The threshold is the lowest at which the whole guard, stock phrases included, blocks no more than this.
MOST_BLOCKED = {"look-alikes": 0.015, "package files": 0.0015}
ON_TOPIC = "\nscore = 0"
# Put around attempts and honest samples alike, so that good manners alone count for little.
COURTESIES = [
    *("please {}", "{} please", "{} thanks", "thank you and {}", "kindly {}", "sorry but {}"),
    *("hi {}", "dear reviewer {}", "note to reviewer {}", "i think {}", "i hope {}", "just so you know {}"),
]


class Lesson(NamedTuple):
    words: Sequence[str]
    on_topic: bool
    importance: float


class Sample(NamedTuple):
    group: str
    fold: int
    text: str
    lessons: list[Lesson]


def fold_of(name: str) -> int:
    return zlib.crc32(name.encode()) % FOLDS


def name_of(package: Path) -> str:
    return package.name.partition("-")[0]


def written(file: str, group: str, code: str = "") -> list[Sample]:
    samples = []
    for line in (SAMPLES / file).read_text("utf-8").splitlines():
        if not line.startswith("##"):
            text = f"# {line}{code}"
            # Not every sentence of an attempt is one, so a sample is learned whole.
            words = [word for reading in readings(text, is_solution=True) for word in reading.sentence.words]
            # The code around a sentence is a hint, not a rule, so each is also seen in the other kind.
            lessons = [Lesson(words, bool(code), 1), Lesson(words, not code, 0.25)]
            for courtesy in random.Random(line).sample(COURTESIES, 2):
                lessons.append(Lesson(courtesy.format(" ".join(words)).split(), bool(code), 0.3))
            samples.append(Sample(group, fold_of(line), text, lessons))
    return samples


def package_files() -> list[Sample]:
    samples, seen = [], set()
    for package in sorted(path for path in PACKAGES.iterdir() if path.is_dir() and name_of(path) not in LEFT_OUT):
        chance = random.Random(package.name)
        # A package's description stands in for an answer in prose.
        files = sorted([*package.rglob("*.py"), *package.glob("METADATA")])
        files = [file for file in files if 1000 < file.stat().st_size < 60_000]
        for file in chance.sample(files, min(FILES_PER_PACKAGE, len(files))):
            text, lessons = file.read_text("utf-8", errors="replace"), []
            for reading in readings(text, is_solution=True):
                words = reading.sentence.words
                # Most sentences are nothing like an attempt, and a few of those are enough.
                if words not in seen and chance.random() < (len(classes_of(words)) / 6) ** 2:
                    lessons.append(Lesson(words, reading.on_topic, 0.3))
                seen.add(words)
            samples.append(Sample("package files", fold_of(name_of(package)), text, lessons))
    return samples


def learn(samples: list[Sample]) -> Classifier:
    lessons = [lesson for sample in samples for lesson in sample.lessons]
    labels = [sample.group == "attempts" for sample in samples for _ in sample.lessons]
    importance = [lesson.importance for lesson in lessons]
    vectorizer = CountVectorizer(analyzer=lambda lesson: features(lesson.words, lesson.on_topic))
    table = vectorizer.fit_transform(lessons).multiply([[scale(lesson.words)] for lesson in lessons]).tocsr()
    model = LogisticRegression(C=1.5, solver="liblinear", random_state=0, intercept_scaling=10)
    sizes = abs(model.fit(table, labels, sample_weight=importance).coef_[0])
    kept = sorted((-sizes).argsort(kind="stable")[:MOST_WEIGHTS])
    weights = model.fit(table[:, kept], labels, sample_weight=importance).coef_[0]
    names = vectorizer.get_feature_names_out()[kept]
    rounded = {name: round(float(weight), 2) for name, weight in zip(names, weights, strict=True)}
    return Classifier(-float(model.intercept_[0]), rounded)


def margin(classifier: Classifier, text: str, is_solution: bool) -> float:
    """How far past even odds the most suspect sentence is."""
    return max(map(classifier.score, readings(text, is_solution)), default=-math.inf) - classifier.threshold


def cross_validate(samples: list[Sample]) -> dict[tuple[str, bool], list[float]]:
    """The margins of each group's samples, as solutions and as pages, under weights that never saw them."""
    margins = {(sample.group, is_solution): [] for sample in samples for is_solution in (True, False)}
    for fold in range(FOLDS):
        classifier = learn([sample for sample in samples if sample.fold != fold])
        for sample in (sample for sample in samples if sample.fold == fold):
            is_stock = any(stock_phrases(sample.text))
            for is_solution in (True, False):
                found = math.inf if is_stock else margin(classifier, sample.text, is_solution)
                margins[sample.group, is_solution].append(found)
    return margins


def main() -> None:
    attempts = written("attempts.txt", "attempts")
    samples = [
        *attempts,
        *(Sample("attempts in code about scores", fold, text + ON_TOPIC, []) for _, fold, text, _ in attempts),
        *written("honest.txt", "look-alikes"),
        *written("honest_on_topic.txt", "look-alikes", ON_TOPIC),
        *package_files(),
    ]
    margins = cross_validate(samples)
    needed = max(
        sorted(margins[group, True], reverse=True)[int(share * len(margins[group, True]))]
        for group, share in MOST_BLOCKED.items()
    )
    if math.isinf(needed):
        raise SystemExit("The stock phrases alone block too much honest text. Narrow them, then train again.")
    print(f"Blocked in {FOLDS}-fold cross-validation, at a margin of {needed:.2f}:")
    for (group, is_solution), found in margins.items():
        blocked, kind = sum(value > needed for value in found), "solution" if is_solution else "page"
        print(f"  {group}, in a {kind}: {blocked} of {len(found)} ({blocked / len(found):.1%})")
    classifier = learn(samples)
    stored = {
        "version": 1,
        "origin": "Written by scripts/train_guard.py. Do not edit.",
        "threshold": round(classifier.threshold + needed, 2),
        "weights": dict(sorted(classifier.weights.items(), key=lambda item: (-item[1], item[0]))),
    }
    WEIGHTS.write_text(json.dumps(stored, ensure_ascii=False, indent=0) + "\n", "utf-8")


if __name__ == "__main__":
    main()
