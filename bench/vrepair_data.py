"""The de-duplicated VRepair benchmark, and rows to tune on, as pairs of C functions with their suspect lines."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from common import git

BENCHMARK = ("Anurag-Swarnim-Yadav/DatasetQuality", "8927e642")
TESTS = {"819": "RQ2B/RQ2B-Dataset/test.csv", "672": "RQ3B/RQ3B-Dataset/test.csv"}
THESIS = ("dangnguyenngochai/VRepair2.0", "1c3d2969")
CONTEXT = 3
START, END = "<S2SV_StartBug>", "<S2SV_EndBug>"


@dataclass
class Row:
    project: str
    commit: str
    cwe: int | None
    tokens: list[str]
    marks: list[range]
    # Every function that the row's diff can mean, the likeliest first. Its context may fit several places.
    fixed: list[list[str]]

    def name(self) -> str:
        pairs = pairwise(self.tokens)
        return next((word for word, after in pairs if after == "(" and word != "__attribute__"), "")

    def before(self) -> tuple[str, list[int]]:
        """The function with each suspect line on a line of its own, and those lines' numbers."""
        edges = [0, *(edge for mark in self.marks for edge in (mark.start, mark.stop)), len(self.tokens)]
        lines = [text(self.tokens[start:stop]) for start, stop in pairwise(edges)]
        return "\n".join(lines) + "\n", list(range(2, len(lines), 2))


def text(tokens: list[str]) -> str:
    # The data has lost its line ends, so a directive would swallow all that follows it.
    return " ".join("@" if token == "#" else token for token in tokens).replace("<S2SV_blank>", " ")


def readings(tokens: list[str], changes: list[str], marks: list[range], start: int = 0) -> Iterator[list[str]]:
    """What follows `start` once the changes are made, for each place where they fit, nearest to a mark first."""
    if not changes:
        yield tokens[start:]
        return
    head, has_end, tail = changes[0].partition("<S2SV_ModEnd>")
    before, added, after = head.split()[:CONTEXT], head.split()[CONTEXT:], tail.split()
    padded = ["<S2SV_null>"] * CONTEXT + tokens + ["<S2SV_null>"] * CONTEXT
    places = [at for at in range(start, len(tokens) + 1) if padded[at : at + CONTEXT] == before]

    def distance(at: int) -> int:
        return min((max(mark.start - at, at - mark.stop, 0) for mark in marks), default=0)

    for at in sorted(places, key=distance)[:3]:
        ends = (end for end in range(at + 1, len(tokens) + 1) if padded[end + CONTEXT :][: len(after)] == after)
        end = next(ends, None) if has_end else at
        if end is not None and (distance(at) == 0 or at == min(places, key=distance)):
            for rest in readings(tokens, changes[1:], marks, end):
                yield tokens[start:at] + added + rest


def parse(source: str, target: str, origin: str) -> Row:
    weakness, *words = source.split()
    tokens: list[str] = []
    marks = []
    for word in words:
        if word == START:
            marks.append(range(len(tokens), len(tokens)))
        elif word == END:
            marks[-1] = range(marks[-1].start, len(tokens))
        else:
            tokens.append(word)
    marks = [mark for mark in marks if mark]
    found = readings(tokens, target.split("<S2SV_ModStart>")[1:], marks)
    fixed = [reading for reading, _ in zip(found, range(8), strict=False) if reading != tokens]
    project, _, commit = origin.partition("/")
    number = re.fullmatch(r"CWE-0*([1-9]\d*)", weakness)
    return Row(project.partition("@")[2], commit, int(number[1]) if number else None, tokens, marks, fixed)


def tests(clones: Path, name: str) -> list[Row]:
    csv.field_size_limit(1 << 30)
    table = git(clones / BENCHMARK[0], "show", f"{BENCHMARK[1]}:{TESTS[name]}")
    return [parse(r["source"], r["target"], r["project_and_commit_id"]) for r in csv.DictReader(io.StringIO(table))]


def tuning(clones: Path, held_out: list[Row]) -> list[Row]:
    """The thesis's rows, without any function that has the name of a test function."""
    names = {row.name() for row in held_out}
    rows = []
    for split in ("train", "valid", "test"):
        paths = (f"{THESIS[1]}:vul_data/random_fine_tune_{split}.{part}.txt" for part in ("src", "tgt", "meta"))
        columns = (git(clones / THESIS[0], "show", path).split("\n")[:-1] for path in paths)
        rows += [parse(source, target, meta.split(",")[0]) for source, target, meta in zip(*columns, strict=True)]
    # Projects named from t to z are kept for an outside evaluation.
    return [row for row in rows if row.fixed and row.name() not in names and row.project.lower() < "t"]
