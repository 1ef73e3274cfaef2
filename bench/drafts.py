"""How many mistakes in first drafts bothways and the peers catch. Each is staged as a new file in its project."""

import argparse
import tomllib
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import git, print_table, scratch_clone, share
from peers import Mark, Peers, add_peer_options, complaints, digest, has_errors, our_findings, warnings, with_stubs

SETS = Path(__file__).parent / "drafts"


@dataclass
class Draft:
    text: str
    what: str = ""
    # The first line that the mistake replaces, and the last one before and after.
    start: int = 0
    old_end: int = 0
    new_end: int = 0

    def place(self, line: int, is_correct: bool) -> int:
        """A line's number in the correct draft. All the lines of the mistake count as its first."""
        end = self.old_end if is_correct else self.new_end
        return min(line, self.start) if line <= end else line - end + self.old_end


def mistaken(correct: str, mistake: dict[str, str]) -> Draft:
    right, wrong = mistake["right"], mistake["wrong"]
    if correct.count(right) != 1:
        raise SystemExit(f"this must occur exactly once in its draft: {right}")
    start = correct.count("\n", 0, correct.index(right)) + 1
    ends = (start + text.count("\n") for text in (right, wrong))
    return Draft(correct.replace(right, wrong), mistake["what"], start, *ends)


def new_marks(draft: Draft, marks: Sequence[tuple[int, Hashable]], old: Sequence[tuple[int, Hashable]]) -> list[int]:
    """The positions in `marks` of those that the correct draft does not draw."""
    unmatched = Counter((draft.place(line, True), check) for line, check in old)
    new = []
    for index, (line, check) in enumerate(marks):
        unmatched[draft.place(line, False), check] -= 1
        if unmatched[draft.place(line, False), check] < 0:
            new.append(index)
    return new


@dataclass
class Project:
    clone: Path
    settings: dict[str, Any]
    peers: Peers

    def write(self, draft: Draft) -> str:
        (self.clone / self.settings["path"]).parent.mkdir(parents=True, exist_ok=True)
        (self.clone / self.settings["path"]).write_text(draft.text)
        return str(self.settings["path"])

    def ours(self, draft: Draft) -> list[Any]:
        git(self.clone, "add", "--force", "--", self.write(draft))
        return our_findings(self.clone, "check")

    def theirs(self, peer: str, draft: Draft, flags: Sequence[str]) -> list[Mark] | None:
        own = [flag for flag in flags if str(self.clone) not in flag]
        key = digest(self.settings["commit"], draft.text, *own)
        return self.peers.marks(peer, key, self.clone, self.write(draft), flags)

    def flags(self, peer: str, correct: Draft) -> list[str]:
        """The set's flags. cppcheck goes without them where the headers make it give up."""
        if peer != "cppcheck":
            return with_stubs(self.clone, self.write(correct), self.settings["flags"])
        words = "\n".join(self.settings["flags"]).replace("-include\n", "--include=").split("\n")
        flags = [word for word in words if word.startswith(("-I", "-D", "-U", "--include="))]
        marks = self.theirs(peer, correct, flags)
        return [] if marks is None or has_errors(marks) else flags


def measure(project: Project, correct: Draft, chosen: list[str], is_listed: bool) -> Counter[str]:
    """Counts by tool and by rule, and under such keys as `gcc correct` the findings on the correct draft."""
    flags = {peer: project.flags(peer, correct) for peer in chosen}
    ours = [(f["line"], f["rule"]) for f in project.ours(correct)]
    theirs = {peer: project.theirs(peer, correct, flags[peer]) for peer in chosen}
    counts = Counter({f"{peer} correct": len(warnings(theirs[peer])) for peer in chosen})
    counts.update(f"{peer} errors" for peer in chosen if has_errors(theirs[peer]))
    counts["bothways correct"] = len(ours)
    if is_listed:
        for line, rule in ours:
            print(project.settings["repo"], line, rule, "on the correct draft", sep="\t")
    for draft in (mistaken(correct.text, mistake) for mistake in project.settings["mistakes"]):
        found = project.ours(draft)
        found = [found[index] for index in new_marks(draft, [(f["line"], f["rule"]) for f in found], ours)]
        caught = {"bothways": sorted({f["rule"] for f in found})}
        for peer in chosen:
            marks = project.theirs(peer, draft, flags[peer])
            counts[f"{peer} late"] += marks is None
            own = complaints(marks)
            caught[peer] = sorted({own[index].check for index in new_marks(draft, own, complaints(theirs[peer]))})
        counts.update(["mistakes", *(tool for tool, checks in caught.items() if checks)])
        counts.update(f"rule {rule}" for rule in caught["bothways"])
        counts["blocked"] += any(f["level"] == "block" for f in found)
        counts["any peer"] += any(caught[peer] for peer in chosen)
        if is_listed:
            checks = (",".join(own) or "-" for own in caught.values())
            print(project.settings["repo"], draft.start, *checks, draft.what, sep="\t")
    return counts


def report(counts: Counter[str], sets: int, peers: Peers, chosen: list[str]) -> None:
    def caught(key: str) -> str:
        return f"{counts[key]} ({share(counts[key], counts['mistakes'])})"

    print_table(
        ["", "bothways", *map(peers.heading, chosen), "Any peer"],
        [
            [f"Caught, of {counts['mistakes']} mistakes", *map(caught, ["bothways", *chosen, "any peer"])],
            ["Blocked", caught("blocked"), *[""] * len(chosen), ""],
            [
                f"Findings on the {sets} correct drafts",
                *(str(counts[f"{t} correct"]) for t in ["bothways", *chosen]),
                "",
            ],
            ["Correct drafts that it could not read whole", "", *(str(counts[f"{p} errors"]) for p in chosen), ""],
            ["Out of time", "", *(str(counts[f"{peer} late"]) for peer in chosen), ""],
        ],
    )
    rules = [[key.removeprefix("rule "), str(count)] for key, count in counts.most_common() if key.startswith("rule ")]
    print_table(["Rule", "Mistakes caught"], rules)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", type=Path, required=True, help="a folder with each project at OWNER/NAME")
    add_peer_options(parser)
    parser.add_argument("--half", choices=["validate", "test"], default="validate")
    parser.add_argument("--projects", nargs="+", metavar="NAME", help="only these sets")
    parser.add_argument("--list", action="store_true", help="print what catches each mistake of the validate half")
    arguments = parser.parse_args()
    if arguments.list and arguments.half == "test":
        parser.error("the test half is for totals only")
    peers, counts = Peers(arguments.cache, arguments.peers), Counter[str]()
    sets = sorted((SETS / arguments.half).glob("*.toml"))
    sets = [path for path in sets if not arguments.projects or path.stem in arguments.projects]
    for path in sets:
        settings = tomllib.loads(path.read_text())
        with scratch_clone(arguments.clones / settings["repo"]) as clone:
            git(clone, "reset", "--quiet", "--hard", settings["commit"])
            correct = Draft(path.with_suffix(".c").read_text())
            counts.update(measure(Project(clone, settings, peers), correct, arguments.peers, arguments.list))
    report(counts, len(sets), peers, arguments.peers)


if __name__ == "__main__":
    main()
