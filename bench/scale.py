"""Times each command on small and large inputs, made from the .c files under a folder."""

import argparse
import itertools
import json
import os
import statistics
import tempfile
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from common import BOTHWAYS, git, timed, weighed

SLIP = b"\nint is_set(int flags)\n{\n    return flags && 0x10;\n}\n"


def show(what: str, folder: Path, command: list[str], repeats: int = 1, lines: int = 0) -> None:
    first, megabytes = weighed(command, folder)
    runs = [first, *(timed(command, folder) for _ in range(repeats - 1))]
    seconds = statistics.median(run.seconds for run in runs)
    rate = f"{lines / seconds:10,.0f} lines a second" if lines else ""
    print(f"{what:44}{seconds * 1000:10,.1f} ms{megabytes:6.0f} MB{rate}", flush=True)


def take(texts: list[bytes], lines: int) -> Iterator[bytes]:
    for text in itertools.cycle(texts):
        if lines <= 0:
            return
        lines -= text.count(b"\n")
        yield text


def repository(parent: Path, files: dict[str, bytes]) -> Path:
    folder = Path(tempfile.mkdtemp(dir=parent))
    git(folder, "init", "--quiet")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", "start")
    stage(folder, files)
    return folder


def stage(folder: Path, files: dict[str, bytes]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text)
    git(folder, "add", ".")


def edit_after_commit(folder: Path, names: list[str], added: bytes) -> None:
    git(folder, "commit", "--quiet", "--message", "files")
    stage(folder, {name: (folder / name).read_bytes() + added for name in names})


def show_review(what: str, folder: Path) -> None:
    """Reviews the last commit against a server on loopback that answers at once."""
    base, head = git(folder, "rev-parse", "HEAD~", "HEAD").split()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.rfile.read(int(self.headers.get("content-length", 0)))
            pull = {"number": 1, "base": {"sha": base}, "head": {"sha": head}}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(pull if self.path.endswith("/pulls/1") else []).encode())

        do_POST = do_GET

        def log_message(self, format: str, *arguments: object) -> None:
            """Keeps the table clean."""

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ.update(GITHUB_API_URL=f"http://127.0.0.1:{server.server_port}", GITHUB_TOKEN="none")
        show(what, folder, [BOTHWAYS, "review", "--repo", "bench/bench", "--pr", "1"])
        server.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    texts = [path.read_bytes() for path in sorted(parser.parse_args().folder.rglob("*.c"))]
    check = [BOTHWAYS, "check"]
    with tempfile.TemporaryDirectory() as name:
        parent = Path(name)
        show("a commit with no C", repository(parent, {"notes.txt": b"text\n"}), check, 101)

        folder = repository(parent, {f"{i % 400}/{i}.c": b"int x%d;\n" % (i % 500) for i in range(80_000)})
        edit_after_commit(folder, ["0/0.c"], b"int f(int n) { return n + 1; }\n")
        show("one line among 80,000 files", folder, check, 21)
        show("  git diff --cached there", folder, ["git", "diff", "--cached"], 21)

        folder = repository(parent, {"long.c": b"".join(take(texts, 50_000))})
        show("a new file of 50,000 lines", folder, check)
        edit_after_commit(folder, ["long.c"], SLIP)
        show("a slip in that file", folder, check, 11)
        show("  fix", folder, [BOTHWAYS, "fix"])

        table = b"".join(b"0x%02x,%s" % (i % 251, b" " if i % 12 else b"\n") for i in range(2_000_000))
        show("a table of 2,000,000 numbers", repository(parent, {"table.c": b"int t[] = {%s};\n" % table}), check)

        files = {f"{i}.c": text for i, text in zip(range(3000), itertools.cycle(texts))}
        folder = repository(parent, files)
        edit_after_commit(folder, list(files), SLIP)
        show("a slip in each of 3,000 files", folder, check)
        git(folder, "commit", "--quiet", "--message", "slips")
        show("  --range", folder, [*check, "--range", "HEAD~..HEAD"])
        show_review("  review", folder)
        show("  fix", folder, [BOTHWAYS, "fix", "--range", "HEAD~..HEAD"])

        for lines in (100_000, 1_000_000):
            files = {f"{i}.c": text for i, text in enumerate(take(texts, lines))}
            count = sum(text.count(b"\n") for text in files.values())
            show(f"--all on {lines:,} lines", repository(parent, files), [*check, "--all"], lines=count)


if __name__ == "__main__":
    main()
