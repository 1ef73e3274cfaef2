"""cppcheck, GCC and clang on the files of a project that is not configured or built."""

import ctypes
import hashlib
import json
import re
import subprocess
import sysconfig
from functools import cached_property
from pathlib import Path
from typing import Any

from common import git

Json = dict[str, Any]

FLAGS = "--sysroot=/ -std=gnu11 -D_GNU_SOURCE -DHAVE_CONFIG_H"
GCC = f"gcc {FLAGS}"
# Each writes SARIF to the file `{}` or to standard error. Unused names and other matters of style are off.
TOOLS = {
    "cppcheck": "cppcheck -q --enable=warning,portability --library=posix --max-configs=2 --output-format=sarif",
    "gcc": f"{GCC} -Wall -Wno-unused -Wno-pointer-sign -Wno-deprecated-declarations -Wno-comment -Wno-missing-braces"
    " -fanalyzer --param=analyzer-bb-explosion-factor=2 -S -o /dev/null -fdiagnostics-format=sarif-stderr",
    "clang": f"clang {FLAGS} -w --analyze --analyzer-output sarif -o {{}}"
    " -Xclang -analyzer-disable-checker=deadcode -Xclang -analyzer-config -Xclang max-nodes=5000",
}
# What the analyzers say of their own work, of our guessed macros, and of functions that they think old-fashioned.
NOTES = re.compile(r"syntaxError|unknownMacro|\w+Error(Directive)?|normalCheckLevel\w*|note|warning|\w+Called")
LIBRARIES = ["glib-2.0", "cairo", "libpq", "nss"]
LARGEST = 60_000
# An analyzer that takes more processor seconds than this on a file reports nothing of it.
SECONDS = 5
ELSEWHERE = re.compile(r"(^|/)(tests?|testing|examples?|third.?party|vendor|ext|deps)/")


def line_of(result: Json) -> int:
    return int(result["locations"][-1]["physicalLocation"]["region"]["startLine"])


def paths_of(result: Json) -> list[str]:
    places = (place.get("physicalLocation") for place in result.get("locations", []))
    return [place["artifactLocation"]["uri"] for place in places if place]


class Checkout:
    """A project a quarter of the way through its history, when analyzers still had something to find in it."""

    def __init__(self, clones: Path, results: Path, name: str, head: str) -> None:
        self.name, self.folder, self.reports = name, results / name, results / "reports"
        self.reports.mkdir(parents=True, exist_ok=True)
        if not self.folder.exists():
            commits = git(clones / name, "rev-list", "--first-parent", "--reverse", head).split()
            git(results, "clone", "--quiet", "--shared", "--no-checkout", str((clones / name).resolve()), name)
            git(self.folder, "sparse-checkout", "set", "--no-cone", "*.c", "*.h")
            git(self.folder, "checkout", "--quiet", commits[len(commits) // 4])
            self.write_config()

    def write_config(self) -> None:
        """Stands in for `configure`: the project has what this system has, and any other header is empty."""
        system = [Path("/usr/include"), Path("/usr/include", sysconfig.get_config_var("MULTIARCH") or "")]
        headers = {path.relative_to(top) for top in system for depth in ("*.h", "*/*.h") for path in top.glob(depth)}
        names = {"HAVE_" + re.sub(r"\W", "_", str(header)).upper() for header in headers}
        text = git(self.folder, "grep", "-hE", "HAVE_|# *include")
        asked, libc = set(re.findall(r"HAVE_\w+", text, re.ASCII)), ctypes.CDLL(None)
        defined = [name for name in sorted(asked) if name in names or hasattr(libc, name[5:].lower())]
        defined += ["STDC_HEADERS", "HAVE_STDINT_H", "HAVE_STDBOOL_H", "HAVE_STDARG_H", "HAVE_STDDEF_H"]
        for name in {"config.h", *re.findall(r'include *[<"]((?:\w[\w-]*/)*[\w.-]+\.h)[>"]', text, re.ASCII)}:
            stub = self.folder / ".guessed" / name
            stub.parent.mkdir(parents=True, exist_ok=True)
            stub.write_text("".join(f"#define {own} 1\n" for own in defined if re.search("conf|setup", name)))

    def read(self, path: str) -> str:
        return (self.folder / path).read_bytes().decode(errors="replace")

    @cached_property
    def listing(self) -> list[str]:
        return [path for path in git(self.folder, "ls-files", "*.c", "*.h").splitlines() if not ELSEWHERE.search(path)]

    def files(self, chosen: slice) -> list[str]:
        own = [path for path in self.listing if path.endswith(".c") and (self.folder / path).stat().st_size <= LARGEST]
        return sorted(own, key=lambda path: hashlib.sha256(path.encode()).digest())[chosen]

    @cached_property
    def includes(self) -> list[str]:
        folders = {parent for path in self.listing if path.endswith(".h") for parent in Path(path).parents}
        last = [*sorted(folders, key=lambda own: own.parts[::-1]), ".guessed"]
        libraries = subprocess.check_output(["pkg-config", "--cflags-only-I", *LIBRARIES], text=True).split()
        return ["-I.", *libraries, *(f"-idirafter{folder}" for folder in last)]

    def kept(self, command: str, path: str) -> str:
        """What a command reports of a file as it is now. It runs once."""
        key = hashlib.sha256(f"{self.name} {command} {path} {self.read(path)}".encode()).hexdigest()[:20]
        saved, part = self.reports / key, self.reports / f"{key}.part"
        if not saved.exists():
            flags = [] if command.startswith("cppcheck") else self.includes
            words = [str(part) if word == "{}" else word for word in command.split()]
            done = subprocess.run(
                ["prlimit", f"--cpu={SECONDS}", "--core=0", *words, *flags, path],
                cwd=self.folder,
                capture_output=True,
                check=False,
            )
            if not part.exists():
                part.write_bytes(done.stderr)
            part.rename(saved)
        return saved.read_text(errors="replace")

    def errors(self, path: str) -> int:
        return self.kept(f"{GCC} -fsyntax-only", path).count("error: ")

    def run(self, tool: str, path: str) -> Json:
        if tool != "cppcheck" and self.errors(path):
            return {"results": []}
        text = self.kept(TOOLS[tool], path)
        start = re.search(r"^\{", text, re.MULTILINE)
        return dict(json.JSONDecoder().raw_decode(text, start.start())[0]["runs"][0]) if start else {"results": []}

    def results(self, tool: str, path: str) -> list[Json]:
        """The warnings in the file itself."""
        own = (result for result in self.run(tool, path)["results"] if paths_of(result))
        own = (result for result in own if all(uri.endswith(path) for uri in paths_of(result)))
        return [result for result in own if not NOTES.fullmatch(result["ruleId"])]

    def removes(self, tool: str, path: str, result: Json, patched: str) -> bool:
        """Whether a new text has fewer warnings like this one, and no more errors."""

        def counts() -> tuple[int, int]:
            return sum(own["message"] == result["message"] for own in self.results(tool, path)), self.errors(path)

        file = self.folder / path
        (warnings, errors), original = counts(), file.read_bytes()
        try:
            file.write_text(patched, newline="")
            after = counts()
        finally:
            file.write_bytes(original)
        return after[0] < warnings and after[1] <= errors
