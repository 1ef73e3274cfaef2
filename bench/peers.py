"""Running bothways and the tools that it is compared with, and keeping those tools' warnings for the next run."""

import argparse
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from common import BOTHWAYS, git
from focus import focused, functions

COMMANDS = {
    "cppcheck": "cppcheck --quiet --enable=warning,style,portability --library=posix --library=gnu --max-configs=2",
    "clang-tidy": "clang-tidy --quiet --checks=clang-diagnostic-*,clang-analyzer-*,bugprone-*",
    "gcc": "gcc -Wall -Wextra -fanalyzer -std=gnu17 -fpermissive",
}
PEERS = list(COMMANDS)
# For some projects, the part of their configuration without which few files compile.
FLAGS = Path(__file__).parent / "cases" / "flags.tsv"
# The processor time that a peer gets for one file.
SECONDS = 20
BEFORE, AFTER = 0, 1
# Where the stubs are within their folder.
NESTED = "a/b/c/d"
OTHER_SYSTEMS = r"(?i)\b(win\w*|msvc|mac(os\w*)?|darwin|compat)\b"
LIBC_HEADERS = {header.name for header in Path("/usr/include").glob("std*.h")} | {
    f"{name}.h"
    for name in ("assert", "endian", "errno", "fcntl", "limits", "signal", "string", "time", "types", "unistd")
}
# Compilers now reject these, which a missing header brings about. gcc's -fpermissive lets them pass too.
ONCE_WARNINGS = (
    "implicit-function-declaration",
    "implicit-int",
    "int-conversion",
    "incompatible-pointer-types",
    "incompatible-function-pointer-types",
    "return-mismatch",
)
# The check that stands for a compiler's error.
ERROR = "error"
DIAGNOSTIC = re.compile(r"(?m)^(.+?):(\d+):\d+: (warning|error|fatal error): .*?(?:\[([^\]\[ ]*)\])?$")
UNREAD = re.compile(f"{ERROR}|unknownMacro|syntaxError|internalAstError|internalError|preprocessorErrorDirective")
STYLE = re.compile(
    rf"^({UNREAD.pattern})$|const(Var|Param)|variableScope|shadow|funcArgNames|unusedStructMember"
    r"|toomanyconfigs|CheckLevel|missingInclude|staticFunction|Called$"
    r"|DeprecatedOrUnsafe|insecureAPI|easily-swappable|reserved-identifier|narrowing|macro-parentheses"
    r"|implicit-widening|branch-clone|assignment-in-if|switch-missing-default|multi-level-implicit|unsafe-functions"
    r"|casting-through-void|unchecked-string-to|command-processor|random-generator|optin.performance|EnumCastOutOf"
)
# These flood a file whose headers need a build, or one that is not written for -Wextra.
NO_BUILD = re.compile(
    r"implicit-(?!fallthrough)|int-conversion|visibility|incompatible-|int-to-|pointer-to-int|unused-parameter"
    r"|builtin-declaration|sign-compare|missing-field-init|pointer-sign|unknown-pragmas|^-Wattributes|^warning$"
    r"|unused-function|undefined-inte|undefined-inline"
)


class Mark(NamedTuple):
    line: int
    check: str


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:24]


def is_held_out(name: str) -> bool:
    """Splits names into two halves that stay the same from run to run."""
    return int(digest(name), 16) % 2 == 1


def our_findings(folder: Path, *arguments: str) -> list[Any]:
    done = subprocess.run([BOTHWAYS, *arguments, "--format", "json"], cwd=folder, capture_output=True, check=False)
    if done.returncode not in (0, 1):
        raise SystemExit(f"bothways exited with {done.returncode} in {folder}: {done.stderr.decode()[-500:]}")
    return list(json.loads(done.stdout)["findings"])


def with_stubs(clone: Path, path: str, flags: Sequence[str]) -> list[str]:
    """Adds a folder with an empty file for each header that is missing, because a compiler stops at the first."""
    stubs = clone / ".git" / "stubs"
    listing = subprocess.run(["gcc", "-xc", "-M", "-MG", *flags, path], cwd=clone, capture_output=True, check=False)
    for name in listing.stdout.decode(errors="replace").split()[1:]:
        # A name such as ../../config.h must stay inside the folder too.
        stub = Path(os.path.normpath(stubs / NESTED / name))
        if name != "\\" and not (clone / name).exists() and stub.is_relative_to(stubs):
            stub.parent.mkdir(parents=True, exist_ok=True)
            stub.touch()
    (stubs / NESTED).mkdir(parents=True, exist_ok=True)
    return [*flags, f"-idirafter{stubs / NESTED}"]


@lru_cache(maxsize=1)
def guessed_flags(clone: Path, commit: str, path: str) -> list[str]:
    """What stands in for a build: the project's folders of headers, nearest first. They make cppcheck give up."""
    headers = [
        Path(name) for name in git(clone, "ls-tree", "-r", "--name-only", commit).split("\n") if name.endswith(".h")
    ]
    own = {Path(path).parent, *(folder for header in headers for folder in header.parents)}
    folders = [folder for folder in own if not re.search(OTHER_SYSTEMS, str(folder))]
    folders.sort(key=lambda folder: (-len(Path(os.path.commonpath([folder, path])).parts), len(folder.parts), folder))
    # A project's own time.h or include/config/libinput.h must not hide the system's header of that name.
    hiding = {header.parent for header in headers if header.name in LIBC_HEADERS}
    hiding |= {folder.parent for folder in hiding if folder.name == "sys"}
    hiding |= {folder for folder in folders if "include" in folder.parent.parts}
    included = [f"{'-idirafter' if folder in hiding else '-I'}{folder}" for folder in folders]
    project = Path(git(clone, "remote", "get-url", "origin").strip()).name
    configured = dict(row.split("\t") for row in FLAGS.read_text().splitlines()).get(project, "").split()
    return with_stubs(clone, path, ["-D_GNU_SOURCE", *configured, *included])


def command_line(peer: str, path: str, flags: Sequence[str]) -> list[str]:
    start = COMMANDS[peer].split()
    if peer == "cppcheck":
        return [*start, "--language=c", "--template={file}:{line}:{column}: warning: [{id}]", *flags, path]
    if peer == "clang-tidy":
        lenient = [f"-Wno-error={name}" for name in ONCE_WARNINGS]
        return [*start, path, "--", "-xc", "-std=gnu17", "-Wall", "-Wextra", "-ferror-limit=0", *lenient, *flags]
    plain = ["-fdiagnostics-plain-output", "-ftrack-macro-expansion=0"]
    return [*start, *plain, "-S", "-o", os.devnull, "-xc", *flags, path]


def run(peer: str, folder: Path, path: str, flags: Sequence[str]) -> list[Mark] | None:
    """A peer's warnings in a file, or None if it ran out of time."""
    command = ["prlimit", f"--cpu={SECONDS}", "--core=0", *command_line(peer, path, flags)]
    done = subprocess.run(command, cwd=folder, check=False, capture_output=True, env=os.environ | {"LC_ALL": "C"})
    text = (done.stdout + done.stderr).decode(errors="replace")
    if done.returncode in (-signal.SIGKILL, -signal.SIGXCPU) or "signal terminated program" in text:
        return None
    marks = []
    for file, line, level, check in DIAGNOSTIC.findall(text):
        if os.path.relpath(folder / file, folder) == path:
            marks.append(Mark(int(line), check or level if level == "warning" else ERROR))
        elif level != "warning" and Mark(0, ERROR) not in marks:
            marks.append(Mark(0, ERROR))
    return marks


def run_near(peer: str, folder: Path, path: str, flags: Sequence[str], lines: set[int]) -> list[Mark] | None:
    """Runs a peer on the functions that bear on some lines."""
    whole = (folder / path).read_bytes()
    text = whole.decode("latin-1")
    (folder / path).write_bytes(focused(text, lines).encode("latin-1"))
    try:
        marks = run(peer, folder, path, flags)
    finally:
        (folder / path).write_bytes(whole)
    # What is declared outside a function may be used in one that was cut.
    inside = {line for function in functions(text) for line in function.lines}
    return marks and [mark for mark in marks if mark.line in inside or "unused" not in mark.check]


class Peers:
    """The peers' warnings, kept under each one's version and options."""

    def __init__(self, cache: Path, chosen: Sequence[str]) -> None:
        if missing := [peer for peer in chosen if not shutil.which(peer)]:
            raise SystemExit(f"install {' and '.join(missing)} first")
        cache.mkdir(parents=True, exist_ok=True)
        self.versions, self.files = dict[str, str](), dict[str, Path]()
        self.known: dict[tuple[str, str], list[Mark] | None] = {}
        self.checked_out: tuple[Path, str] | None = None
        for peer in chosen:
            banner = subprocess.run([peer, "--version"], capture_output=True, text=True, check=True).stdout
            self.versions[peer] = re.findall(r"\d+\.\d+", banner)[0]
            name = f"{peer}-{self.versions[peer]}-{digest(COMMANDS[peer], str(SECONDS))[:6]}.jsonl"
            self.files[peer] = cache / name
            self.files[peer].touch()
            for key, marks in map(json.loads, self.files[peer].read_text().splitlines()):
                self.known[peer, key] = marks and [Mark(*mark) for mark in marks]

    def heading(self, peer: str) -> str:
        return f"{peer} {self.versions[peer]}"

    def keep(self, peer: str, key: str, marks: list[Mark] | None) -> None:
        self.known[peer, key] = marks
        with self.files[peer].open("a") as file:
            file.write(json.dumps([key, marks]) + "\n")

    def marks(self, peer: str, key: str, folder: Path, path: str, flags: Sequence[str]) -> list[Mark] | None:
        if (peer, key) not in self.known:
            self.keep(peer, key, run(peer, folder, path, flags))
        return self.known[peer, key]

    def check_out(self, clone: Path, commit: str) -> None:
        if self.checked_out != (clone, commit):
            git(clone, "reset", "--quiet", "--hard", commit)
            self.checked_out = clone, commit

    def at_commit(self, peer: str, clone: Path, commit: str, path: str, lines: set[int]) -> list[Mark] | None:
        """The warnings near some lines of a file, with no build. The commit is checked out only if they are new."""
        key = f"{commit}:{path}:{digest(*map(str, sorted(lines)))[:8]}"
        if (peer, key) not in self.known:
            self.check_out(clone, commit)
            flags = [] if peer == "cppcheck" else guessed_flags(clone, commit, path)
            self.keep(peer, key, run_near(peer, clone, path, flags, lines))
        return self.known[peer, key]


def warnings(marks: list[Mark] | None, *ignored: re.Pattern[str]) -> list[Mark]:
    return [mark for mark in marks or [] if not any(pattern.search(mark.check) for pattern in (STYLE, *ignored))]


def complaints(marks: list[Mark] | None, *ignored: re.Pattern[str]) -> list[Mark]:
    """Warnings and a compiler's errors. An error that comes and goes with a defect has caught it."""
    return warnings(marks, *ignored) + [mark for mark in marks or [] if mark.check == ERROR]


def is_caught_by(marks_on: Callable[[int], list[Mark] | None], lines: Sequence[set[int]]) -> bool:
    """Whether one of a peer's checks speaks on these lines before a fix, and no longer after it."""

    def checks(side: int) -> set[str]:
        return {mark.check for mark in complaints(marks_on(side), NO_BUILD) if mark.line in lines[side]}

    before = checks(BEFORE)
    return bool(before and before - checks(AFTER))


def has_errors(marks: list[Mark] | None) -> bool:
    """Whether a peer could not read a file whole. It then leaves out its deeper checks."""
    return any(UNREAD.fullmatch(mark.check) for mark in marks or [])


def add_peer_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cache", type=Path, required=True, help="a folder that keeps the peers' warnings")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="compare with only these")
