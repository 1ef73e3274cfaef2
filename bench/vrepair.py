"""Tunes the transformer in three ways and scores each on the de-duplicated VRepair benchmark."""

import argparse
import hashlib
import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import BOTHWAYS, print_table, repaired, share
from vrepair_data import TESTS, Row, tests, text, tuning

ROOT = Path(__file__).resolve().parent.parent
BEAMS = (1, 5, 50)
# The passes over the tuning rows and the learning rate, from scratch and from a trained model.
SCRATCH, TUNED = ("10", "0.003"), ("4", "0.001")


def run(*command: str | Path, threads: int = 0) -> str:
    environment = os.environ | ({"RAYON_NUM_THREADS": str(threads)} if threads else {})
    done = subprocess.run(command, env=environment, capture_output=True, check=False)
    if done.returncode:
        raise SystemExit(f"{command}: {done.stderr.decode()}")
    return done.stdout.decode()


def write_fixes(rows: list[Row], path: Path) -> None:
    def pair(row: Row) -> str:
        before, lines = row.before()
        return json.dumps(
            {"project": row.project, "cwe": row.cwe, "before": before, "after": text(row.fixed[0]), "lines": lines}
        )

    path.with_suffix(".pairs").write_text("".join(pair(row) + "\n" for row in rows))
    path.write_text(run(BOTHWAYS, "mine", "--edits", "--pairs", path.with_suffix(".pairs")))


def train(model: Path, fixes: Path, flags: Sequence[str | Path]) -> None:
    epochs, rate = TUNED if "--from" in flags else SCRATCH
    options = ["--words", "1000", "--batch", "512", "--epochs", epochs, "--rate", rate]
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        run(BOTHWAYS, "train", "--fixes", fixes, "--vectors", model.parent / "vectors", "--out", out, *options, *flags)
        model.write_bytes(out.read_bytes())


def is_repaired(model: Path, beams: int, row: Row) -> bool:
    """Whether any patch gives the author's function. A row with no suspect line or no change counts as a miss."""
    before, lines = row.before()
    key = hashlib.sha256(f"{before} {row.cwe} {row.fixed}".encode()).hexdigest()[:16]
    saved = model.parent / "scores" / f"{model.name}-{beams}-{key}"
    if lines and row.fixed and not saved.exists():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "f.c").write_text(before)
            flags = ["--top", str(beams), "--beams", str(beams), *(["--cwe", str(row.cwe)] if row.cwe else [])]
            command = [BOTHWAYS, "repair", f"{folder}/f.c:{','.join(map(str, lines))}", "--transformer-only", *flags]
            output = run(
                *command, "--model", model, "--vectors", model.parent / "vectors", "--format", "json", threads=1
            )
        right = {"".join(text(fixed).split()) for fixed in row.fixed}
        patched = ("".join(repaired(before, finding).split()) for finding in json.loads(output)["findings"])
        saved.write_text(str(any(new in right for new in patched)))
    return saved.exists() and saved.read_text() == "True"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", type=Path, required=True, help="the folder that holds each set as OWNER/NAME")
    parser.add_argument("--results", type=Path, required=True, help="where to keep models and scores")
    parser.add_argument("--model", type=Path, default=ROOT / "model/repair.safetensors", help="what to transfer from")
    parser.add_argument("--embeddings", default="FacebookAI/roberta-base")
    parser.add_argument("--only", default="", help="part of the names of the ways to run")
    options = parser.parse_args()
    (options.results / "scores").mkdir(parents=True, exist_ok=True)
    sets = {name: tests(options.clones, name) for name in TESTS}
    rows = tuning(options.clones, [row for own in sets.values() for row in own])
    commits = {row.commit for row in rows}
    sets["819, from commits with no tuning row"] = [row for row in sets["819"] if row.commit not in commits]
    write_fixes(rows, options.results / "fixes.jsonl")

    transfer = ["--from", options.model]
    ways = {"scratch": [], "transfer": transfer, "embeddings": [*transfer, "--embeddings", options.embeddings]}
    models = {way: options.results / way for way in ways if options.only in way}
    for way, model in models.items():
        if not model.exists():
            train(model, options.results / "fixes.jsonl", ways[way])
    table = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for name, own in sets.items():
            for way, model in models.items():
                counts = [sum(pool.map(is_repaired, [model] * len(own), [beams] * len(own), own)) for beams in BEAMS]
                table.append([name, str(len(own)), way, *(share(count, len(own)) for count in counts)])
    print_table(["Test set", "Rows", "Training", "1 beam", "5 beams", "50 beams"], table)


if __name__ == "__main__":
    main()
