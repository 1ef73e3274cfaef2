"""How many of SVEN's real CVE fixes in C are found and repaired, by bothways and by the peers.

A fix is checked in its project's tree if there is a clone of that, and as a lone function otherwise.
"""

import argparse
import difflib
import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from accuracy import REACH
from common import git, print_table, repaired, scratch_clone
from peers import AFTER, BEFORE, SECONDS, Mark, Peers, add_peer_options, digest, is_caught_by, our_findings
from students_data import words

ROOT = Path(__file__).resolve().parent.parent
SVEN = "eth-sri/sven", "e8449a0d"
# These share most of their history with a project that was trained on.
KIN = {"ffmpeg", "imagemagick6", "clamav-devel"}
# The data has each function alone.
HEADERS = "".join(f"#include <{name}.h>\n" for name in ("stdint", "stdio", "stdlib", "string"))


@dataclass
class Fix:
    project: str
    commit: str
    path: str
    cwe: str
    functions: list[str]

    def changes(self) -> list[tuple[int, int, int, int]]:
        before, after = (function.split("\n") for function in self.functions)
        return [
            own[1:] for own in difflib.SequenceMatcher(None, before, after, False).get_opcodes() if own[0] != "equal"
        ]

    def near(self, side: int, text: str) -> set[int]:
        """The lines within reach of the fix, in a text that holds its function."""
        top = text.count("\n", 0, text.index(self.functions[side]))
        spans = (change[2 * side : 2 * side + 2] for change in self.changes())
        return {top + line for start, end in spans for line in range(start - REACH, end + REACH + 1)}

    def revision(self, side: int) -> str:
        return self.commit + "^" * (side == BEFORE)

    def alone(self, side: int) -> str:
        return HEADERS + self.functions[side] + "\n"


def read_fixes(clone: Path) -> list[Fix]:
    paths = git(clone, "ls-tree", "-r", "--name-only", SVEN[1], "data_train_val").split()
    lines = [line for path in paths for line in git(clone, "show", f"{SVEN[1]}:{path}").split("\n") if line]
    fixes = []
    for pair in map(json.loads, lines):
        functions = [pair[f"func_src_{side}"].replace("\r", "") for side in ("before", "after")]
        if pair["file_name"].endswith((".c", ".h")) and pair["func_src_before"] != pair["func_src_after"]:
            link = pair["commit_link"].lower().split("/")
            fixes.append(Fix(link[2], link[-1], pair["file_name"], pair["vul_type"], functions))
    return fixes


def tree_of(fix: Fix, clones: Path) -> tuple[Path, list[str]] | None:
    """A clone that has the fix, and the file before and after it. Projects change owners, so any owner will do."""
    for clone in sorted(path for path in clones.glob("*/*") if path.name.lower() == fix.project):
        shown = (git(clone, "show", f"{fix.revision(side)}:{fix.path}", codes=(0, 128)) for side in (BEFORE, AFTER))
        texts = [text.replace("\r", "") for text in shown]
        if all(function in text for function, text in zip(fix.functions, texts, strict=True)):
            return clone, texts
    return None


def judge(
    fix: Fix, texts: list[str], ours: Callable[[int], list[Any]], theirs: dict[str, Callable[[int], list[Mark] | None]]
) -> Counter[str]:
    """A tool finds a flaw if it has a finding near the fix before, and none after."""
    before, after = (fix.near(side, texts[side]) for side in (BEFORE, AFTER))
    counts = Counter(["fixes"])
    found = [finding for finding in ours(BEFORE) if finding["line"] in before]
    if found and not any(finding["line"] in after for finding in ours(AFTER)):
        counts["bothways"] = 1
        counts["exact"] = any(words(fix.functions[AFTER]) == own for own in patched(fix, texts[BEFORE], found))
    for peer, marks_on in theirs.items():
        counts["late"] += marks_on(BEFORE) is None
        counts[peer] = is_caught_by(marks_on, (before, after))
    return counts


def patched(fix: Fix, text: str, findings: list[Any]) -> list[Any]:
    """The words of the function after each finding's patch."""
    above, _, below = text.partition(fix.functions[BEFORE])
    return [words(repaired(text, f).removeprefix(above).removesuffix(below)) for f in findings if f["fix"]]


def in_tree(fix: Fix, clone: Path, texts: list[str], peers: Peers, chosen: list[str]) -> Counter[str]:
    def ours(side: int) -> list[Any]:
        peers.check_out(clone, fix.revision(side))
        return our_findings(clone, "check", "--all", fix.path)

    def theirs(peer: str) -> Callable[[int], list[Mark] | None]:
        return lambda side: peers.at_commit(peer, clone, fix.revision(side), fix.path, fix.near(side, texts[side]))

    return judge(fix, texts, ours, {peer: theirs(peer) for peer in chosen})


def alone(fix: Fix, folder: Path, peers: Peers, chosen: list[str]) -> Counter[str]:
    def written(side: int) -> str:
        (folder / "f.c").write_text(fix.alone(side))
        return "f.c"

    def theirs(peer: str) -> Callable[[int], list[Mark] | None]:
        return lambda side: peers.marks(peer, digest("alone", fix.alone(side)), folder, written(side), [])

    def ours(side: int) -> list[Any]:
        return our_findings(folder, "check", "--all", written(side))

    return judge(fix, [fix.alone(BEFORE), fix.alone(AFTER)], ours, {peer: theirs(peer) for peer in chosen})


def is_repaired(fix: Fix, folder: Path) -> bool:
    """Whether `repair`, given the lone function and the lines, writes the fix."""
    (folder / "f.c").write_text(fix.alone(BEFORE))
    place = ",".join(str(HEADERS.count("\n") + start + (end > start)) for start, end, *_ in fix.changes())
    written = our_findings(folder, "repair", f"f.c:{place}", "--cwe", fix.cwe)
    return words(fix.functions[AFTER]) in patched(fix, fix.alone(BEFORE), written)


def trained_projects() -> set[str]:
    corpus = [row.split("\t") for row in (ROOT / "model/corpus.tsv").read_text().lower().splitlines()]
    return {row[0].partition("/")[2] for row in corpus if row[1] == "train"} | KIN


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", type=Path, required=True, help=f"a folder with {SVEN[0]} and any of its projects")
    add_peer_options(parser)
    parser.add_argument("--repair", action="store_true", help="also give `repair` each lone function and its lines")
    parser.add_argument("--only", choices=["trained", "other"], help="the projects that were trained on, or the others")
    arguments = parser.parse_args()
    peers, chosen = Peers(arguments.cache, arguments.peers), arguments.peers
    trained = trained_projects()
    lone, groups = list[Fix](), defaultdict[Path, list[tuple[Fix, list[str]]]](list)
    for fix in read_fixes(arguments.clones / SVEN[0]):
        if arguments.only not in (None, "trained" if fix.project in trained else "other"):
            continue
        if tree := tree_of(fix, arguments.clones):
            groups[tree[0]].append((fix, tree[1]))
        else:
            lone.append(fix)
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as name:

        def count(fix: Fix, where: str, counts: Counter[str]) -> None:
            counts["repair"] = arguments.repair and is_repaired(fix, Path(name))
            projects = "Projects that were trained on" if fix.project in trained else "Other projects"
            rows[f"{projects}, {where}"] += counts

        for fix in lone:
            count(fix, "the function alone", alone(fix, Path(name), peers, chosen))
        for repository, fixes in groups.items():
            with scratch_clone(repository) as clone:
                for fix, texts in fixes:
                    count(fix, "in the tree", in_tree(fix, clone, texts, peers, chosen))
    columns = {"fixes": "Fixes", "bothways": "bothways finds", "exact": "and repairs"}
    columns |= {peer: f"{peers.heading(peer)} finds" for peer in chosen}
    columns |= {"repair": "`repair`, among five"} if arguments.repair else {}
    print_table(["", *columns.values()], [[row, *(str(rows[row][key]) for key in columns)] for row in sorted(rows)])
    print(f"{sum(own['late'] for own in rows.values())} of the peers' runs were stopped after {SECONDS} s")


if __name__ == "__main__":
    main()
