"""Counts a replay's bugs, all of them and those fixed by one hunk, and puts a sample of its cases through the peers."""

import argparse
import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from common import changed_files, git, in_date_order, print_table, scratch_clone, share
from peers import NO_BUILD, SECONDS, Mark, Peers, add_peer_options, digest, has_errors, is_caught_by, warnings

# An omission is caught within this many lines, and its fix adds at most that many.
OMISSION, REACH, ADDED = "missing-lines", 3, 6
ALARMED = "Ordinary commits alarmed"
WHOLE = "Those bugs whose file every peer could read whole"


def one_hunk_commits(repository: Path, commits: set[str]) -> set[str]:
    """Those that change one file of any kind, in one run of lines."""

    def with_one(marker: str, option: str, ids: set[str]) -> set[str]:
        shown = git(repository, "show", "--no-renames", "--format=commit %H", option, *ids) if ids else ""
        parts = re.split(r"(?m)^commit (\w{40})$", shown)
        single = [id for id, body in zip(parts[1::2], parts[2::2], strict=True) if body.count(f"\n{marker}") == 1]
        return {id for id in ids if any(whole.startswith(id) for whole in single)}

    return with_one("@@ ", "-U0", with_one(":", "--raw", commits))


def is_caught(bug: Any) -> bool:
    return bool((bug["mark"] or {}).get("level") and not (bug["after_fix"] or {}).get("level"))


def sort_of(bug: Any) -> str:
    return "omissions" if bug["kind"] == OMISSION else "slips"


def report_ours(bugs: list[Any], commits: list[Any]) -> None:
    def row(name: str, own: list[Any]) -> list[str]:
        caught = [bug for bug in own if is_caught(bug)]
        blocked = sum(bug["mark"]["level"] == "block" for bug in caught)
        guessed = sum(bug["mark"]["rule"] == "bilstm" for bug in caught)
        exact = share(sum(bug["is_exact"] for bug in caught), len(caught))
        return [name, str(len(own)), *(share(part, len(own)) for part in (len(caught), blocked, guessed)), exact]

    for title, own in ("Fixes of one hunk", [bug for bug in bugs if bug["is_one_hunk"]]), ("All fixes", bugs):
        slips, omissions = ([bug for bug in own if sort_of(bug) == sort] for sort in ("slips", "omissions"))
        kinds = [row(kind, [b for b in slips if b["kind"] == kind]) for kind in sorted({b["kind"] for b in slips})]
        print_table(
            [title, "Cases", "Caught", "Blocked", "By the BiLSTM", "Exact, of those caught"],
            [row("**Slips**", slips), *kinds, row("**Omissions**", omissions)],
        )
    levels = [{mark["level"] for mark in commit["marks"]} - {None} for commit in commits]
    alarmed, blocked = sum(map(bool, levels)), sum("block" in own for own in levels)
    print(f"Of {len(commits)} ordinary commits, {share(alarmed, len(commits))} are alarmed and {blocked} blocked.\n")


def added_lines(clone: Path, commit: str, path: str) -> set[int]:
    hunks = re.findall(r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))?", git(clone, "diff", "-U0", f"{commit}^", commit, "--", path))
    return {line for start, count in hunks for line in range(int(start), int(start) + int(count or 1))}


@dataclass
class Comparison:
    peers: Peers
    chosen: list[str]
    rows: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    runs: dict[str, list[list[Mark] | None]] = field(default_factory=lambda: defaultdict(list))

    def marks(self, peer: str, clone: Path, commit: str, path: str, lines: set[int]) -> list[Mark] | None:
        self.runs[peer].append(self.peers.at_commit(peer, clone, commit, path, lines))
        return self.runs[peer][-1]

    def count(self, row: str, peers: Collection[str], is_ours: bool) -> None:
        self.rows[row].update(["cases", *peers, *["any"] * bool(peers), *["bothways"] * is_ours])

    def add_bug(self, clone: Path, bug: Any) -> None:
        reach, added = (REACH, ADDED) if bug["kind"] == OMISSION else (0, 0)
        lines = [set(range(bug["line"] - reach, bug["line"] + reach + more + 1)) for more in (0, added)]
        revisions = f"{bug['commit']}^", bug["commit"]

        def marks(peer: str, side: int) -> list[Mark] | None:
            return self.marks(peer, clone, revisions[side], bug["path"], lines[side])

        # All go through one revision before the other is checked out.
        before = [self.peers.at_commit(peer, clone, revisions[0], bug["path"], lines[0]) for peer in self.chosen]
        is_whole = not any(own is None or has_errors(own) for own in before)
        peers = [peer for peer in self.chosen if is_caught_by(partial(marks, peer), lines)]
        row = f"Real {sort_of(bug)} caught, fixed in {'one hunk' if bug['is_one_hunk'] else 'a larger commit'}"
        for own in [row, *[WHOLE] * is_whole]:
            self.count(own, peers, is_caught(bug))

    def add_commit(self, clone: Path, case: Any) -> None:
        warned: set[str] = set()
        for path in changed_files(clone, case["commit"]):
            lines = added_lines(clone, case["commit"], path)
            for peer in [peer for peer in self.chosen if lines and peer not in warned]:
                marks = warnings(self.marks(peer, clone, case["commit"], path, lines), NO_BUILD)
                warned |= {peer for mark in marks if mark.line in lines}
        self.count(ALARMED, warned, any(mark["level"] for mark in case["marks"]))

    def report(self) -> None:
        tools = ["bothways", *self.chosen, "any"]
        print_table(
            ["A sample", "Cases", "bothways", *map(self.peers.heading, self.chosen), "Any peer"],
            [
                [row, str(own["cases"]), *(f"{share(own[tool], own['cases'])} ({own[tool]})" for tool in tools)]
                for row, own in sorted(self.rows.items())
            ],
        )
        for peer, runs in self.runs.items():
            late, unread = runs.count(None), sum(map(has_errors, runs))
            print(
                f"{peer}: {len(runs)} files, {late} stopped after {SECONDS} s, {unread} with errors for lack of a build"
            )


def sample(cases: list[Any], count: int) -> list[Any]:
    """In the order of a hash, so that a larger sample holds a smaller one."""
    return sorted(cases, key=lambda case: digest(case["commit"][:12], str(case.get("line"))))[:count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replay", type=Path, help="the output of `bothways replay --format json`")
    parser.add_argument("--clones", type=Path, default=Path(), help="the folder that replay was given")
    add_peer_options(parser)
    parser.add_argument("--slips", type=int, default=0, metavar="N", help="give the peers N slips fixed in one hunk")
    parser.add_argument("--omissions", type=int, default=0, metavar="N", help="and N such omissions")
    parser.add_argument("--others", type=int, default=0, metavar="N", help="and N bugs fixed in larger commits")
    parser.add_argument("--commits", type=int, default=0, metavar="N", help="and N ordinary commits")
    arguments = parser.parse_args()
    replay = json.loads(arguments.replay.read_text())
    bugs = [bug for bug in replay["bugs"] if not bug["is_planted"]]
    for project in {bug["project"] for bug in bugs}:
        own = [bug for bug in bugs if bug["project"] == project]
        single = one_hunk_commits(arguments.clones / project, {bug["commit"] for bug in own})
        for bug in own:
            bug["is_one_hunk"] = bug["commit"] in single
    report_ours(bugs, replay["commits"])

    cases = sample(replay["commits"], arguments.commits)
    cases += sample([bug for bug in bugs if not bug["is_one_hunk"]], arguments.others)
    for sort in "slips", "omissions":
        cases += sample([bug for bug in bugs if bug["is_one_hunk"] and sort_of(bug) == sort], getattr(arguments, sort))
    if not cases:
        return
    comparison = Comparison(Peers(arguments.cache, arguments.peers), arguments.peers)
    for project in sorted({case["project"] for case in cases}):
        own = [case for case in cases if case["project"] == project]
        with scratch_clone(arguments.clones / project) as clone:
            for commit in in_date_order(clone, [case["commit"] for case in own]):
                for case in (case for case in own if case["commit"] == commit):
                    (comparison.add_bug if "kind" in case else comparison.add_commit)(clone, case)
    comparison.report()


if __name__ == "__main__":
    main()
