"""Runs cppcheck and clang-tidy on the cases of a replay, and counts them by the same rules."""

import argparse
import json
import re
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from common import changed_files, git, in_date_order, scratch_clone

PEERS = ["cppcheck", "clang-tidy"]
SECONDS = 20
# An omission is caught within this many lines, and its fix adds at most that many.
OMISSION, REACH, ADDED = "missing-lines", 3, 6
# These are about style, or only say that there was no build.
NOISE = re.compile(
    r"const[A-Z]|variableScope|shadow|funcArgNames|unusedStructMember|unknownMacro|syntaxError|internalAstError"
    r"|preprocessorErrorDirective|toomanyconfigs|CheckLevel|missingInclude|diagnostic-error|implicit-"
    r"|DeprecatedOrUnsafe|insecureAPI|easily-swappable|reserved-identifier|narrowing|macro-parentheses"
    r"|int-conversion|branch-clone|visibility|incompatible-|int-to-|unused-parameter"
)


def header_folders(clone: Path, path: str) -> list[str]:
    """The project's folders of headers, nearest first, and last one with an empty file for each that a build would make.

    Clang says nothing more after a header that it cannot find.
    """
    stubs = clone / ".git" / "stubs"
    for name in set(
        re.findall(r'["<]([\w/-][\w./-]*)[">]', git(clone, "grep", "-hE", "^ *# *include", "--", "*.h", path))
    ):
        if ".." not in name and not name.startswith("/") and name.endswith(".h") and not (stubs / name).exists():
            (stubs / name).parent.mkdir(parents=True, exist_ok=True)
            (stubs / name).touch()
    own = sorted({str(Path(header).parent) for header in git(clone, "ls-files", "*.h").splitlines()}, key=len)
    return [
        str(Path(path).parent),
        ".",
        *(folder for folder in own if not re.search("win|mac|compat", folder)),
        str(stubs),
    ]


def marked_lines(peer: str, clone: Path, path: str) -> set[int]:
    """The lines of one file that a peer warns about, with no build. Headers that need one make cppcheck give up."""
    template = "--template={file}:{line}:{column}: warning: [{id}]"
    checks = "--checks=clang-diagnostic-*,clang-analyzer-*,bugprone-*"
    if peer == "cppcheck":
        command = [peer, "--quiet", "--enable=warning,style", "--max-configs=2", template, path]
    else:
        headers = [f"-idirafter{folder}" for folder in header_folders(clone, path)]
        command = [peer, "--quiet", checks, path, "--", "-xc", "-Wall", "-D_GNU_SOURCE", "-ferror-limit=0", *headers]
    try:
        done = subprocess.run(command, cwd=clone, check=False, capture_output=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        print(f"{peer} ran out of time on {path}", flush=True)
        return set()
    text = (done.stdout + done.stderr).decode(errors="replace")
    warnings = re.findall(rf"(?m)(?:^|/){re.escape(path)}:(\d+):\d+: warning: .*\[(.*)\]$", text)
    return {int(line) for line, check in warnings if not NOISE.search(check)}


def added_lines(clone: Path, commit: str, path: str) -> set[int]:
    hunks = re.findall(r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))?", git(clone, "diff", "-U0", f"{commit}^", commit, "--", path))
    return {line for start, count in hunks for line in range(int(start), int(start) + int(count or 1))}


def measure(repository: Path, bugs: list[Any], commits: list[Any]) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()

    def count(rows: list[str], peers: set[str], is_ours: bool) -> None:
        columns = ["cases", *peers, *(["either"] if peers else []), *(["bothways"] if is_ours else [])]
        counts.update((row, column) for row in rows for column in columns)

    with scratch_clone(repository) as clone:
        for commit in in_date_order(clone, [case["commit"] for case in bugs + commits]):
            for bug in (bug for bug in bugs if bug["commit"] == commit):
                peers = set(PEERS)
                for revision, is_buggy in ((f"{commit}^", True), (commit, False)):
                    git(clone, "reset", "--quiet", "--hard", revision)
                    near = {bug["line"]}
                    if bug["kind"] == OMISSION:
                        near = set(range(bug["line"] - REACH, bug["line"] + REACH + (0 if is_buggy else ADDED) + 1))
                    peers = {p for p in peers if bool(near & marked_lines(p, clone, bug["path"])) == is_buggy}
                levels = [(bug[side] or {}).get("level") for side in ("mark", "after_fix")]
                rows = (
                    ["real omissions caught"] if bug["kind"] == OMISSION else ["real slips caught", f"  {bug['kind']}"]
                )
                count(rows, peers, bool(levels[0] and not levels[1]))
            for case in (case for case in commits if case["commit"] == commit):
                git(clone, "reset", "--quiet", "--hard", commit)
                added = {
                    path: lines for path in changed_files(clone, commit) if (lines := added_lines(clone, commit, path))
                }
                peers = {p for p in PEERS if any(marked_lines(p, clone, path) & added[path] for path in added)}
                count(["ordinary commits alarmed"], peers, any(mark["level"] for mark in case["marks"]))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replay", type=Path, help="the output of `bothways replay --format json`")
    parser.add_argument("--clones", type=Path, default=Path(), help="the folder that replay was given")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth case, to save time")
    arguments = parser.parse_args()
    if missing := [peer for peer in PEERS if not shutil.which(peer)]:
        raise SystemExit(f"install {' and '.join(missing)} first")
    replay = json.loads(arguments.replay.read_text())
    real = [bug for bug in replay["bugs"] if not bug["is_planted"]]
    real, ordinary = real[:: arguments.every], replay["commits"][:: arguments.every]

    def of_project(name: str) -> Counter[tuple[str, str]]:
        bugs, commits = ([case for case in cases if case["project"] == name] for cases in (real, ordinary))
        return measure(arguments.clones / name, bugs, commits)

    with ThreadPoolExecutor(2) as pool:
        projects = {case["project"] for case in real + ordinary}
        counts = sum(pool.map(of_project, sorted(projects)), Counter[tuple[str, str]]())
    columns = ["bothways", *PEERS, "either"]
    print(f"{'':26}{'cases':>6}{''.join(f'{column:>12}' for column in columns)}")
    for row in [
        "ordinary commits alarmed",
        "real omissions caught",
        "real slips caught",
        *sorted({f"  {bug['kind']}" for bug in real}),
    ]:
        if cases := counts[row, "cases"]:
            print(f"{row:26}{cases:6}{''.join(f'{counts[row, column] / cases:12.1%}' for column in columns)}")


if __name__ == "__main__":
    main()
