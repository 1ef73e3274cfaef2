"""Holds a replay's findings against those that have been read: what is new, what is gone, and how many of each
rule's are right."""

import argparse
import csv
import json
from collections import Counter
from pathlib import Path
from typing import Any

from common import print_table, share

LABELS = Path(__file__).parent / "cases" / "findings.tsv"
BILSTM = "bilstm"
PATCHES = "right", "partial", "harmful"
# A finding's project, commit, path, line and rule.
Key = tuple[str, ...]


def labelled(commits: set[Key]) -> dict[Key, dict[str, str]]:
    with LABELS.open(newline="") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if (row["repo"], row["commit"]) in commits]
    return {(row["repo"], row["commit"], row["path"], row["line"], row["rule"]): row for row in rows}


def found(commits: list[dict[str, Any]]) -> dict[Key, dict[str, Any]]:
    return {
        (commit["project"], commit["commit"], mark["path"], str(mark["line"]), mark["rule"]): mark
        for commit in commits
        for mark in commit["marks"]
        if mark["level"]
    }


def report(marks: dict[Key, dict[str, Any]], labels: dict[Key, dict[str, str]]) -> None:
    def row(name: str, keys: list[Key]) -> list[str]:
        read = [labels[key] for key in keys if key in labels]
        verdicts, patches = (Counter(label[column] for label in read) for column in ("verdict", "patch"))
        counts = len(keys), sum(marks[key]["level"] == "block" for key in keys), len(read)
        precision = share(verdicts["real"] + verdicts["minor"], len(read)), share(verdicts["real"], len(read))
        return [name, *map(str, counts), *precision, " / ".join(str(patches[kind]) for kind in PATCHES)]

    ruled = [key for key in marks if key[-1] != BILSTM]
    rules = Counter(key[-1] for key in sorted(ruled, key=lambda key: key[-1])).most_common()
    print_table(
        ["", "Findings", "Blocking", "Read", "True", "Real", "Patches: right / harmless / harmful"],
        [
            row("**The rules**", ruled),
            row("**The BiLSTM**", [key for key in marks if key[-1] == BILSTM]),
            row("**Those that block**", [key for key in marks if marks[key]["level"] == "block"]),
            *(row(f"`{rule}`", [key for key in ruled if key[-1] == rule]) for rule, _ in rules),
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replay", type=Path, help="what `bothways replay --format json` printed")
    commits = json.loads(parser.parse_args().replay.read_text())["commits"]
    marks = found(commits)
    labels = labelled({(commit["project"], commit["commit"]) for commit in commits})
    for key in sorted(marks.keys() - labels.keys()):
        print("unread", *key, marks[key]["message"], sep="\t")
    for key in sorted(labels.keys() - marks.keys()):
        print("gone", *key, labels[key]["verdict"], sep="\t")

    print(f"\n{len(marks)} findings on {len(commits)} commits\n")
    report(marks, labels)


if __name__ == "__main__":
    main()
