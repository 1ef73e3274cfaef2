"""Trains the BiLSTM on a GPU while `bothways train --export` writes its lessons.

It changes the checkpoint, which `bothways train --resume` then makes a model of. The network is that of
src/model/network.rs, and is held to it before the first step.
"""

import argparse
import json
import math
import queue
import threading
import time
import warnings
from pathlib import Path

import torch
import torch.nn.functional as F
from descent import DEVICE, DTYPE, Descent, hold_to, metadata
from safetensors.torch import load_file, save_file
from torch import Tensor

KEY = "bothways-checkpoint"
CLASSES, WINDOW = 320, 256
ROLES = {"embedding": "embedding", "traits": "decaying", "output": "decaying", "judge": "plain", "bias": "plain"}

Tables = dict[str, Tensor]


def columns(name: str, shape: dict[str, int], stored: Tables) -> int:
    embedding, hidden, head, key = (shape[part] for part in ("embedding", "hidden", "head", "key"))
    widths = {"embedding": embedding, "traits": key, "input": 3 * hidden, "recurrent": 3 * hidden}
    widths |= {"projection": head + key, "output": len(stored["value.output.bias"]), "query": embedding + key}
    return widths.get(name.split(".")[-1], len(stored[f"value.{name}"]))


def read(weights: Tables, lesson: Tables, words: Tensor, direction: str) -> Tensor:
    """The projected state at each token, and a last row of zeros for "no token"."""

    def coupled(name: str) -> Tensor:
        forget, output, candidate = weights[f"{direction}.{name}"].chunk(3, 1)
        return torch.cat([-forget, forget, candidate, output], 1).T.contiguous()

    tokens, (starts, lengths) = lesson["tokens"][:, 0], lesson["lanes"].unbind(1)
    lane = torch.arange(len(starts), device=DEVICE).repeat_interleave(lengths, output_size=len(tokens))
    step = torch.arange(len(tokens), device=DEVICE) - starts[lane]
    places = (step if direction == "forward" else lengths[lane] - 1 - step) * len(starts) + lane
    inputs = words.new_zeros(WINDOW * len(starts), words.shape[1]).index_copy(0, places, words.index_select(0, tokens))
    bias, zeros = coupled("bias")[:, 0], words.new_zeros(1, len(starts), len(weights[f"{direction}.recurrent"]))
    cell = [coupled("input"), coupled("recurrent"), bias, torch.zeros_like(bias)]
    states = torch.lstm(inputs.view(WINDOW, len(starts), -1), (zeros, zeros), cell, True, 1, 0.0, True, False, False)[0]
    return F.pad(states.flatten(0, 1).index_select(0, places) @ weights[f"{direction}.projection"], (0, 0, 0, 1))


def loss(weights: Tables, lesson: Tables, dtype: torch.dtype) -> Tensor:
    rows, (embedding, head) = lesson["words"], (weights["embedding"].shape[1], weights["head.bias"].shape[1])
    shares = (rows >= 0) * (rows[:, 1:] >= 0).sum(1, keepdim=True).clamp(min=1).rsqrt()
    shares[:, 0] = 1
    words = (F.embedding(rows.clamp(min=0), weights["embedding"]) * shares[..., None]).sum(1)
    states = [read(weights, lesson, words, direction) for direction in ("forward", "backward")]

    def both_ways(sides: Tensor, part: slice) -> Tensor:
        # Half of all options have no token on a side, and one row of zeros for all of them would be slow to add to.
        spread = torch.arange(len(sides), device=DEVICE) % 4096
        padded = [F.pad(side[:, part], (0, 0, 0, 4096)) for side in states]
        own = [torch.where(side == len(states[0]) - 1, side + spread, side) for side in sides[:, :2].unbind(1)]
        return padded[0].index_select(0, own[0]) + padded[1].index_select(0, own[1])

    questions, (asked, hint) = lesson["questions"], lesson["hints"].unbind(1)
    holes = F.relu(both_ways(questions, slice(None, head)) + weights["head.bias"])
    outputs = holes @ weights["output"] + weights["output.bias"]
    gates = outputs.flatten().index_select(0, asked * outputs.shape[1] + CLASSES + (hint & 255))
    scores = outputs[:, :CLASSES].flatten().index_add(0, asked * CLASSES + (hint >> 8), gates).view(-1, CLASSES)

    (question, counts, right), options = lesson["picks"].unbind(1), lesson["options"]
    pick = torch.arange(len(counts), device=DEVICE).repeat_interleave(counts, output_size=len(options))
    queries = (holes.index_select(0, question) @ weights["query"] + weights["query.bias"]).index_select(0, pick)
    table = F.pad(weights["traits"], (0, 0, 0, -len(weights["traits"]) % 64)).to(dtype)
    traits = table.new_zeros(len(options), len(table)).scatter_(1, lesson["traits"], 1) @ table
    usage = F.relu(traits + both_ways(options, slice(head, None)) + queries[:, embedding:]) @ weights["judge"][0]
    merits = usage + (words.index_select(0, options[:, 2]) * queries[:, :embedding]).sum(1) / math.sqrt(embedding)
    top = merits.new_full(counts.shape, -1e9).scatter_reduce(0, pick, merits.detach(), "amax")
    totals = torch.zeros_like(top).index_add(0, pick, (merits - top[pick]).exp()).log() + top
    picked = merits.index_select(0, counts.cumsum(0) - counts + right)
    return F.cross_entropy(scores, questions[:, 2], reduction="sum") + (totals - picked).sum()


def on_device(tables: Tables) -> Tables:
    return {name: table.to(DEVICE, non_blocking=True).long() for name, table in tables.items()}


def take(folder: Path, pattern: str, waiting: "queue.Queue[Tables]") -> None:
    while True:
        for path in sorted(folder.glob(pattern), key=lambda path: path.stat().st_mtime):
            waiting.put({n: t.pin_memory() if DEVICE.type == "cuda" else t.clone() for n, t in load_file(path).items()})
            path.unlink()
        time.sleep(0.01)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tokens", type=int, required=True, help="no more than bothways is to write")
    parser.add_argument("--seconds", type=float, default=math.inf, help="finish sooner if time runs out")
    parser.add_argument("--rate", type=float, default=0.003)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "RNN module weights")
    while not (options.folder / "check").exists():
        time.sleep(0.1)
    header, stored = json.loads(metadata(options.checkpoint)[KEY]), load_file(options.checkpoint)
    names = [name.removeprefix("value.") for name in stored if name.startswith("value.")]
    weights = {n: stored[f"value.{n}"].view(-1, columns(n, header["shape"], stored)).to(DEVICE) for n in names}
    weights = {name: tensor.clone().requires_grad_() for name, tensor in weights.items()}
    hold_to(loss(weights, on_device(load_file(options.folder / "check")), torch.float32), options.folder / "check")

    torch.set_float32_matmul_precision("high")
    descent = Descent(weights, lambda name: ROLES.get(name.split(".")[-1], "matrix"), clip=1.0)
    waiting: queue.Queue[Tables] = queue.Queue(4)
    for digits in ("0369", "147", "258"):
        threading.Thread(target=take, args=(options.folder, f"*[{digits}].step", waiting), daemon=True).start()
    start, steps, tokens, done, reports = time.monotonic(), 0, 0, 0.0, 0
    while done < 1:
        lesson = on_device(waiting.get(timeout=300))
        steps, tokens = steps + 1, tokens + len(lesson["tokens"])
        mean = loss(weights, lesson, DTYPE) / len(lesson["tokens"])
        descent.step(mean, options.rate * min(1, steps / 60, (1 - done) / 0.6))
        done = max(tokens / options.tokens, (time.monotonic() - start) / options.seconds)
        if done * 20 >= reports + 1:
            reports, speed = int(done * 20), tokens / (time.monotonic() - start)
            print(f"{tokens} tokens, {speed:.0f} a second, loss {mean.item() / math.log(2):.3f}", flush=True)
    stored |= {f"value.{name}": tensor.detach().flatten().cpu() for name, tensor in weights.items()}
    save_file(
        {n: t.clone() for n, t in stored.items()}, options.checkpoint, {KEY: json.dumps(header | {"tokens": tokens})}
    )


if __name__ == "__main__":
    main()
