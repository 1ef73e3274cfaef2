"""Gives `repair` the warnings of cppcheck, GCC and clang on real projects, and counts those that it mends.

A warning is mended if its analyzer no longer gives it, the file has no new error, and the patch is labelled right.
A warning is labelled real, minor, deliberate or wrong, and the first two are true. A patch is right, harmless or
harmful.
Whatever has no label yet is printed with its code, to be read and added to the table of labels.
"""

import argparse
import csv
import difflib
import hashlib
import json
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from analyzers_tools import TOOLS, Checkout, Json, line_of
from common import BOTHWAYS, print_table, repaired, share

ROOT = Path(__file__).resolve().parent.parent
LABELS = ROOT / "bench/cases/warnings.tsv"
# One habit of one project, such as never testing malloc, must not be most of the sample.
PER_RULE = 3


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


@dataclass
class Case:
    checkout: Checkout
    tool: str
    path: str
    result: Json
    patched: str = ""
    holds: bool = False

    def key(self) -> tuple[str, ...]:
        return self.checkout.name, self.path, str(line_of(self.result)), self.tool, self.result["ruleId"]

    def diff(self) -> str:
        old, new = self.checkout.read(self.path).split("\n"), self.patched.split("\n")
        return "\n".join(list(difflib.unified_diff(old, new, lineterm="", n=2))[2:]) if self.patched else ""

    def patch_id(self) -> str:
        return digest(self.diff()) if self.patched else "-"


def sample(checkout: Checkout, tool: str, files: slice) -> list[Case]:
    found = [Case(checkout, tool, path, own) for path in checkout.files(files) for own in checkout.results(tool, path)]
    cases = sorted({case.key(): case for case in found}.values(), key=lambda case: digest(str(case.key())))
    counts: Counter[str] = Counter()
    chosen = []
    for case in cases:
        counts[case.result["ruleId"]] += 1
        chosen += [case] * (counts[case.result["ruleId"]] <= PER_RULE)
    return sorted(chosen, key=Case.key)


def repair(checkout: Checkout, cases: list[Case]) -> None:
    """Gives `repair` one analyzer's report, and tries each of its patches alone."""
    runs = [checkout.run(case.tool, case.path) | {"results": [case.result]} for case in cases]
    report = checkout.folder.with_suffix(".sarif")
    report.write_text(json.dumps({"version": "2.1.0", "runs": runs}))
    command = [BOTHWAYS, "repair", "--sarif", str(report), "--format", "json"]
    output = subprocess.run(command, cwd=checkout.folder, capture_output=True, check=True).stdout
    for finding in json.loads(output)["findings"]:
        mended = [(own["path"], str(own["line"]), own["rule"]) for own in finding["warnings"]]
        for case in cases:
            if (case.path, str(line_of(case.result)), case.result["ruleId"]) in mended:
                case.patched = repaired(checkout.read(case.path), finding)
                case.holds = checkout.removes(case.tool, case.path, case.result, case.patched)


def show(case: Case) -> None:
    line, lines = line_of(case.result), case.checkout.read(case.path).split("\n")
    print("\t".join([*case.key(), case.patch_id()]), case.result["message"]["text"], sep="\n")
    print("\n".join(f"{at:5} {lines[at - 1]}" for at in range(max(line - 8, 1), min(line + 3, len(lines)))))
    print(case.diff(), "" if case.holds or not case.patched else "the warning stays, or an error is new", sep="\n")


def score(cases: list[Case], labels: list[dict[str, Any]]) -> list[str]:
    def key(row: dict[str, Any]) -> tuple[str, ...]:
        return tuple(row[name] for name in ("repo", "path", "line", "tool", "rule"))

    truth = {key(row): row["warning"] for row in labels}
    verdicts = {(key(row), row["patch"]): row["verdict"] for row in labels}
    true = [case for case in cases if truth.get(case.key()) in ("real", "minor")]
    patches = [verdicts.get((case.key(), case.patch_id())) for case in cases if case.patched]
    mended = sum(case.holds and verdicts.get((case.key(), case.patch_id())) == "right" for case in true)
    unread = [case for case in cases if case.key() not in truth]
    counts = [len(cases), len(true), f"{mended} ({share(mended, len(true))})", len(patches)]
    harmful = patches.count("harmful")
    return [*map(str, counts), f"{harmful} ({share(harmful, len(patches))})", f"{len(unread)}, {patches.count(None)}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", type=Path, required=True, help="the folder that holds each project as OWNER/NAME")
    parser.add_argument("--results", type=Path, required=True, help="where to keep checkouts and reports")
    parser.add_argument("--role", default="ten", help="which projects of bench/cases/projects.tsv")
    parser.add_argument("--files", type=int, default=40, help="how many of each project's files to analyze")
    parser.add_argument("--skip", type=int, default=0, help="how many to pass over first, for another sample")
    parser.add_argument("--only", default="", help="part of the names of the projects to use")
    options = parser.parse_args()
    with (ROOT / "bench/cases/projects.tsv").open() as corpus, LABELS.open() as table:
        projects, labels = (list(csv.DictReader(file, delimiter="\t")) for file in (corpus, table))
    cases, files = [], slice(options.skip, options.skip + options.files)
    for project in projects:
        if project["role"] == options.role and options.only in project["repo"]:
            checkout = Checkout(options.clones, options.results.resolve(), project["repo"], project["commit"])
            for own in filter(None, (sample(checkout, tool, files) for tool in TOOLS)):
                repair(checkout, own)
                cases += own
    known = {(row["repo"], row["path"], row["line"], row["tool"], row["rule"], row["patch"]) for row in labels}
    for case in cases:
        if (*case.key(), case.patch_id()) not in known:
            show(case)
    groups = {tool: [case for case in cases if case.tool == tool] for tool in TOOLS} | {"all": cases}
    headings = ["Analyzer", "Warnings", "True", "Mended", "Patches", "Harmful", "Unread warnings, patches"]
    print_table(headings, [[name, *score(own, labels)] for name, own in groups.items()])


if __name__ == "__main__":
    main()
