"""How many textbook defects bothways and the peers find in other analyzers' tests and in Juliet, by class."""

import argparse
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import textbook_data
from common import print_table
from peers import ERROR, Mark, Peers, add_peer_options, digest, is_held_out, our_findings
from textbook_data import HERE, Case

# The checks of all four tools that report each class of defect. Those of bothways are a kind and a CWE.
CHECKS = {
    "null": r"(?<!-)[nN]ull[PD]|ctunull|null-(deref|arg)|[nN]on[nN]ull|format-overflow|CWE-(476|690)$",
    "uninitialized": r"(?<!valist.)[uU]ninit|UndefinedBinary|CallAndMessage|CWE-(457|908)$",
    "bounds": r"OutOfBounds|ArrayBound|out-of-bounds|negativeIndex|ctuArrayIndex|objectIndex|array-bounds|stringop-over"
    r"|tainted-array|format-overflow|fortify-source|memcpy-chk|cstring.BadSize|strncat-size|not-null-terminated"
    r"|CWE-(12\d|193|78[678])$",
    "division": r"zerodiv|div-by-zero|division-by-zero|DivideZero|CWE-369$",
    "overflow": r"integerOverflow|integer-overflow|[sS]hift|-Woverflow|UndefinedBinary|CWE-(19[01]|1335)$",
    "release": r"[dD]ouble-?[fF](ree|close)|[dD]ealloc|useClosedFile|invalidFree|use-after|free-(nonheap|of-non)"
    r"|unix.Malloc$|CWE-(41[56]|590|76[12]|672|675|1341)$",
    "leak": r"[lL]eak|unix.Malloc$|realloc-usage|CWE-(401|77[25])$",
    "dangling": r"[dD]angling|autoVariables|Lifetime|return-(local|stack)|StackAddress|stale-stack|CWE-(562|825)$",
    "return": r"missingReturn|missing-return|return-type",
    "lock": r"(?<![bB])lock|CWE-(667|76[45]|832)$",
    "format": r"Printf|[sS]canf|format(?!-overflow|-trunc)|fortify-source",
}
FILE = "case.c"
# Each case, with the score of bothways and then of each peer.
Scores = list[tuple[Case, list[int]]]


def source(case: Case) -> str:
    return case.text.replace(HERE, "")


def peer_marks(peers: Peers, peer: str, case: Case, folder: Path) -> list[Mark]:
    flags = [] if peer == "cppcheck" else ["-D_GNU_SOURCE"]
    return peers.marks(peer, digest(source(case)), folder, FILE, flags) or []


def our_marks(folder: Path) -> list[Mark]:
    return [Mark(f["line"], f"{f['kind']} CWE-{f['cwe']}") for f in our_findings(folder, "check", "--all")]


def defects(case: Case) -> int:
    return min(len(case.lines), 1) if case.has_one_defect else len(case.lines)


def score(case: Case, marks: list[Mark]) -> int:
    """The defects found, or 1 for a false finding. Tools differ on where a leak is, so one defect may be anywhere."""
    lines = {mark.line for mark in marks if re.search(CHECKS[case.defect], mark.check)}
    if defects(case) <= 1 or case.defect == "leak":
        return min(len(lines), max(defects(case), 1))
    return len(lines & set(case.lines))


def measure(peers: Peers, chosen: list[str], cases: list[Case]) -> Scores:
    """Each case is a project of its own, since one would otherwise lend its functions to another."""
    scores = []
    for case in cases:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / FILE).write_text(source(case))
            # What gcc rejects is C++ or a fragment.
            if all(mark.check != ERROR for mark in peer_marks(peers, "gcc", case, folder)):
                marks = our_marks(folder), *(peer_marks(peers, peer, case, folder) for peer in chosen)
                scores.append((case, [score(case, own) for own in marks]))
    return scores


def report(headings: list[str], scores: Scores) -> None:
    counts: dict[str, Counter[tuple[int, bool]]] = defaultdict(Counter)
    for case, own in scores:
        for row in "**All**", case.suite, case.defect:
            columns = enumerate([max(defects(case), 1), *own])
            counts[row].update({(column, bool(case.lines)): count for column, count in columns})
    headings = ["Defects (correct twins)", *headings]
    rows = ["**All**", *dict.fromkeys(case.suite for case, _ in scores), *(own for own in CHECKS if own in counts)]
    print_table(
        ["Found (false findings)", *headings],
        [[row, *(f"{counts[row][c, True]} ({counts[row][c, False]})" for c in range(len(headings)))] for row in rows],
    )


def write(folder: Path, peers: list[str], scores: Scores) -> None:
    """Writes each case, and prints those that bothways gets wrong, with the peers that report them."""
    for case, (ours, *theirs) in scores:
        path = folder / case.defect / case.name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(case.text)
        if ours != defects(case):
            reporting = ",".join(
                peer for peer, count in zip(peers, theirs, strict=True) if count > ours * bool(case.lines)
            )
            print("missed" if case.lines else "false", path, reporting or "-", sep="\t")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", type=Path, required=True, help="a folder with each suite at OWNER/NAME")
    add_peer_options(parser)
    parser.add_argument("--half", choices=["validate", "test"], default="validate")
    parser.add_argument("--defects", nargs="+", choices=CHECKS, default=CHECKS, help="only these classes")
    parser.add_argument(
        "--write", type=Path, metavar="FOLDER", help="write the validate half, and list what bothways gets wrong"
    )
    arguments = parser.parse_args()
    if arguments.write and arguments.half == "test":
        parser.error("the test half is for totals only")
    chosen = arguments.peers
    peers = Peers(arguments.cache, [*chosen, "gcc"])
    cases = [
        case
        for case in textbook_data.cases(arguments.clones)
        if is_held_out(case.family) == (arguments.half == "test") and case.defect in arguments.defects
    ]
    scores = measure(peers, chosen, cases)
    if arguments.write:
        write(arguments.write, chosen, scores)
    report(["bothways", *map(peers.heading, chosen)], scores)


if __name__ == "__main__":
    main()
