"""Running programs on a repository's commits."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

BOTHWAYS = os.environ.get("BOTHWAYS", "bothways")


@dataclass
class Timed:
    seconds: float
    megabytes: float
    output: str


def timed(command: Sequence[str], folder: Path, codes: Sequence[int] = (0, 1)) -> Timed:
    """One whole process. Its memory is the peak of it or of any child."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdout
        output = process.stdout.read().decode(errors="replace")
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
    if codes and process.returncode not in codes:
        raise SystemExit(f"{' '.join(command[:4])} exited with {process.returncode}: {output[-500:]}")
    return Timed(seconds, usage.ru_maxrss / 1024, output)


def git(folder: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)
    return done.stdout.decode(errors="replace")


@contextmanager
def scratch_clone(repository: Path) -> Iterator[Path]:
    """A clone that checks out only C files, so that the repository itself is never touched."""
    with tempfile.TemporaryDirectory() as name:
        clone = Path(name)
        git(clone, "clone", "--quiet", "--shared", "--no-checkout", str(repository.resolve()), ".")
        git(clone, "sparse-checkout", "set", "--no-cone", "*.c", "*.h", ".gitattributes")
        yield clone


def in_date_order(clone: Path, commits: Sequence[str]) -> list[str]:
    """Neighbours in time are quick to check out one after the other."""
    times = {commit: int(git(clone, "log", "-1", "--format=%ct", commit)) for commit in commits}
    return sorted(times, key=lambda commit: times[commit])


def changed_files(clone: Path, commit: str) -> list[str]:
    return git(clone, "diff", "--name-only", "--diff-filter=d", f"{commit}^", commit, "--", "*.c").splitlines()
