"""A prompt as the instructions that can be taken out of it, and as the lines that a report shows."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from expertbank.review.coverage.result import Line, Piece
from expertbank.review.derived.instructions import Instruction, list_instructions
from expertbank.review.derived.sentences import Sentence, text_of
from expertbank.review.run import Sampler
from expertbank.safety.redaction import MASK, find_secrets


async def instructions_in(
    sentences: Sequence[Sentence], sections: Sequence[range], sampler: Sampler
) -> list[Instruction]:
    """In order, and no two share a sentence. Raises `NoAnswer`."""
    if sampler.judge_model.is_local:  # A small model lists few of them, so each sentence but a heading counts as one.
        words = enumerate(each.words for each in sentences[: sections[-1].stop])
        return [
            Instruction(text, range(at, at + 1))
            for at, text in words
            if any(map(str.isalnum, text)) and not text.startswith("#") and not text.endswith(":")
        ]
    merged: list[Instruction] = []
    for each in sorted(await list_instructions(sentences, sections, sampler), key=lambda each: each.span.start):
        if merged and each.span.start < (last := merged[-1]).span.stop:
            span = range(last.span.start, max(last.span.stop, each.span.stop))
            quote = text_of(sentences[span.start : span.stop]).strip()
            merged[-1] = replace(
                last, quote=quote, span=span, guards=(each if last.guards == "nothing" else last).guards
            )
        else:
            merged.append(each)
    return merged


def lines_of(sentences: Sequence[Sentence], instructions: Sequence[Instruction]) -> list[Line]:
    owners = {at: number for number, each in enumerate(instructions) for at in each.span}
    # A private key is not recognised once it is cut into lines.
    secrets = find_secrets("".join(each.written for each in sentences))
    starts = itertools.accumulate((len(each.written) for each in sentences), initial=0)
    lines: list[Line] = []
    for at, (sentence, start) in enumerate(zip(sentences, starts, strict=False)):
        end, text = start + len(sentence.written), sentence.written
        if any(first < end and start < last and not start <= first < last <= end for first, last in secrets):
            text = text.replace(text.strip(), MASK)
        if not lines or lines[-1].path != sentence.path:
            lines.append(Line(path=sentence.path, number=sentence.line - text[: text.index(text.strip())].count("\n")))
        for index, part in enumerate(text.split("\n")):
            if index:
                lines.append(Line(path=sentence.path, number=lines[-1].number + 1))
            if part.strip():
                lines[-1].number = sentence.line
            lines[-1].pieces += [Piece(text=part, instruction=owners.get(at) if part.strip() else None)] * bool(part)
    files = (list(group) for _, group in itertools.groupby(lines, key=lambda line: line.path))
    return [line for file in files for line in (file if file[-1].pieces else file[:-1])]
