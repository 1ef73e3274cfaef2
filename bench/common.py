"""Running programs on a repository's commits."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BOTHWAYS = os.environ.get("BOTHWAYS", "bothways")


@dataclass
class Timed:
    seconds: float
    output: str


def timed(command: Sequence[str], folder: Path, codes: Sequence[int] = (0, 1), limit: float = 3600) -> Timed:
    """One whole process, stopped after `limit` seconds."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        timer = threading.Timer(limit, process.kill)
        timer.start()
        output = process.communicate()[0].decode(errors="replace")
        seconds = time.perf_counter() - start
        timer.cancel()
    if codes and process.returncode not in codes:
        raise SystemExit(f"{' '.join(command[:4])} exited with {process.returncode}: {output[-500:]}")
    return Timed(seconds, output)


def weighed(command: Sequence[str], folder: Path) -> tuple[Timed, float]:
    """A run and its peak megabytes. It goes through GNU time, because a child of Python starts at Python's peak."""
    run = timed(["time", "--format=%M", *command], folder)
    return run, int(run.output.split()[-1]) / 1024


def git(folder: Path, *arguments: str, codes: Sequence[int] = (0,)) -> str:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, check=False, capture_output=True)
    if done.returncode not in codes:
        raise SystemExit(f"git {' '.join(arguments[:4])} failed in {folder}: {done.stderr.decode(errors='replace')}")
    return done.stdout.decode(errors="replace")


@contextmanager
def scratch_clone(repository: Path) -> Iterator[Path]:
    """A clone that checks out only C files, so that the repository itself is never touched."""
    with tempfile.TemporaryDirectory() as name:
        clone = Path(name)
        git(clone, "clone", "--quiet", "--shared", "--no-checkout", str(repository.absolute()), ".")
        git(clone, "sparse-checkout", "set", "--no-cone", "*.c", "*.h", ".gitattributes")
        yield clone


def in_date_order(clone: Path, commits: Sequence[str]) -> list[str]:
    """Neighbours in time are quick to check out one after the other."""
    times = {commit: int(git(clone, "log", "-1", "--format=%ct", commit)) for commit in commits}
    return sorted(times, key=lambda commit: times[commit])


def changed_files(clone: Path, commit: str) -> list[str]:
    return git(clone, "diff", "--name-only", "--diff-filter=d", f"{commit}^", commit, "--", "*.c").splitlines()


def share(part: float, whole: float) -> str:
    return f"{100 * part / whole:.1f}%" if whole else "-"


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """In Markdown."""
    rule = ["---"] * (len(headings) + "".join(headings).count("|"))
    print("".join(f"| {' | '.join(cells)} |\n" for cells in [headings, rule, *rows]))


def repaired(text: str, finding: dict[str, Any]) -> str:
    """A text with the patch of one of bothways's JSON findings."""
    lines, fix = text.split("\n"), finding["fix"]
    return "\n".join([*lines[: fix["start_line"] - 1], fix["replacement"], *lines[fix["end_line"] :]])
