"""How many of SVEN's real CVE fixes in C are found and repaired, by bothways and by the peers."""

import argparse
import difflib
import json
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from accuracy import PEERS, REACH, marked_lines
from common import BOTHWAYS, git, print_table, repaired, timed
from students_data import words

ROOT = Path(__file__).resolve().parent.parent
COMMIT = "e8449a0d"
# The data has each function alone.
HEADERS = "".join(f"#include <{name}.h>\n" for name in ("stdint", "stdio", "stdlib", "string"))
COLUMNS = ["Fixes", "bothways finds", "and repairs", *(f"{peer} finds" for peer in PEERS), "`repair`, among five"]


def findings(folder: Path, *arguments: str) -> list[Any]:
    return list(json.loads(timed([BOTHWAYS, *arguments, "--format", "json"], folder).output)["findings"])


def judge(pair: dict[str, Any]) -> list[bool]:
    texts = [HEADERS + pair[f"func_src_{side}"].replace("\r", "") + "\n" for side in ("before", "after")]
    operations = difflib.SequenceMatcher(None, texts[0].split("\n"), texts[1].split("\n"), False).get_opcodes()
    changes = [operation[1:] for operation in operations if operation[0] != "equal"]
    with tempfile.TemporaryDirectory() as name:
        folder, marks = Path(name), list[dict[str, bool]]()
        git(folder, "init", "--quiet")
        for side in (1, 0):
            (folder / "f.c").write_text(texts[side])
            git(folder, "add", "f.c")
            near = {n for c in changes for n in range(c[2 * side] - REACH, c[2 * side + 1] + REACH + 1)}
            ours = findings(folder, "check", "--all")
            lines = {peer: marked_lines(peer, folder, "f.c") for peer in PEERS}
            marks.append({tool: bool(own & near) for tool, own in (lines | {"": {f["line"] for f in ours}}).items()})
        place = ",".join(str(start + (end > start)) for start, end, *_ in changes)
        written = findings(folder, "repair", f"f.c:{place}", "--cwe", pair["vul_type"])
    found = {tool: marks[1][tool] and not marks[0][tool] for tool in marks[0]}
    exact = [any(words(repaired(texts[0], f)) == words(texts[1]) for f in own) for own in (ours, written)]
    return [True, found[""], found[""] and exact[0], *(found[peer] for peer in PEERS), exact[1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="a clone of eth-sri/sven")
    clone = parser.parse_args().clone
    paths = git(clone, "ls-tree", "-r", "--name-only", COMMIT, "data_train_val").split()
    pairs = [json.loads(line) for path in paths for line in git(clone, "show", f"{COMMIT}:{path}").split("\n") if line]
    pairs = [
        pair
        for pair in pairs
        if pair["file_name"].endswith((".c", ".h")) and pair["func_src_before"] != pair["func_src_after"]
    ]
    corpus = [row.split("\t") for row in (ROOT / "model/corpus.tsv").read_text().lower().splitlines()]
    # libav shares most of its history with FFmpeg.
    trained = {row[0].partition("/")[2] for row in corpus if row[1] == "train"} | {"ffmpeg", "imagemagick6"}
    counts: dict[str, Counter[int]] = {"Other projects": Counter(), "Projects that were trained on": Counter()}
    with ThreadPoolExecutor(2) as pool:
        for pair, verdicts in zip(pairs, pool.map(judge, pairs), strict=True):
            is_trained = pair["commit_link"].lower().split("/")[2] in trained
            list(counts.values())[is_trained].update(index for index, holds in enumerate(verdicts) if holds)
    print_table(["", *COLUMNS], [[name, *(str(own[i]) for i in range(len(COLUMNS)))] for name, own in counts.items()])


if __name__ == "__main__":
    main()
