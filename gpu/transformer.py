"""Trains the transformer on a GPU, from the model and the folder that `bothways train --fixes --export` wrote."""

import argparse
import json
import math
import time
from pathlib import Path

import torch
from descent import DEVICE, DTYPE, Descent, hold_to, metadata
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformer_network import Batch, Network

KEY = "bothways-repair"
LEVELS = 31
ROLES = dict.fromkeys(("embedding", "traits", "positions", "steps"), "embedding")
ROLES |= {"head": "decaying", "vectors": "decaying"}
# Where the weakness stands among a position's traits, and its value for none.
WEAKNESS, NO_WEAKNESS = 5, 96


class Fixes:
    """Sets of exported files, each named by the start of its files' paths, with one table of words for all."""

    def __init__(self, prefixes: list[str], lexicon: int) -> None:
        parts: dict[str, list[Tensor]] = {}
        self.bounds, words = [0], 0
        for prefix in prefixes:
            paths = sorted(Path(prefix).parent.glob(f"{Path(prefix).name}-*.safetensors"))
            if not paths:
                raise SystemExit(f"there are no files {prefix}-*.safetensors")
            for path in paths:
                shard = load_file(path, device=str(DEVICE))
                for name in ("words", "steps"):
                    shard[name] = torch.where(shard[name] < lexicon, shard[name], shard[name] + words)
                words += len(shard["rows"])
                for name, tensor in shard.items():
                    parts.setdefault(name, []).append(tensor)
            self.bounds.append(sum(len(steps) for steps in parts["steps"]))
            self.last_set = paths[0]
        self.all = {name: torch.cat(parts.pop(name)) for name in list(parts)}

    def batch(self, chosen: Tensor) -> Batch:
        words, traits, steps = (self.all[name][chosen] for name in ("words", "traits", "steps"))
        return Batch(
            self.all["rows"], words, traits, steps, self.all["vectors"][chosen] if "vectors" in self.all else None
        )

    def sample(self, counts: list[int]) -> Batch:
        ranges = zip(self.bounds, self.bounds[1:], counts, strict=False)
        batch = self.batch(torch.cat([torch.randint(low, high, (n,), device=DEVICE) for low, high, n in ranges]))
        # Users often know no weakness.
        forget = torch.rand(len(batch.words), 1, device=DEVICE) < 0.25
        batch.traits[..., WEAKNESS].masked_fill_(forget, NO_WEAKNESS)
        return batch


def save(weights: dict[str, Tensor], header: dict[str, str], path: Path) -> None:
    stored: dict[str, Tensor] = {}
    for name, matrix in weights.items():
        scale = matrix.detach().abs().amax(1, keepdim=True).clamp(min=1e-12) / LEVELS
        stored |= {name: (matrix / scale).round().to(torch.int8).cpu(), f"{name}.scale": scale.cpu()}
    save_file(stored, path, header)


def held_out(network: Network, fixes: Fixes) -> str:
    with torch.no_grad():
        chosen = torch.arange(fixes.bounds[-2], fixes.bounds[-1], device=DEVICE).split(512)
        losses = torch.cat([network.losses(fixes.batch(some), DTYPE) for some in chosen])
    bits = losses.sum(1) / math.log(2)
    return f"held out {bits.mean():.2f} bits a fix, {(bits < math.log2(20)).float().mean():.1%} over 1 in 20"


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("sets", nargs="+", metavar="DIR/SORT=FIRST:LAST", help="its share at the start and the end")
    parser.add_argument("--validate", metavar="DIR/SORT")
    parser.add_argument("--out", type=Path, required=True)
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--seconds", type=float)
    length.add_argument("--steps", type=int)
    parser.add_argument("--batch", type=int, default=512)
    parser.add_argument("--rate", type=float, default=0.0015)
    parser.add_argument("--dropout", type=float, default=0.05)
    parser.add_argument("--compile", action="store_true", help="takes a minute, and pays in a long run")
    return parser.parse_args()


def main() -> None:
    options = arguments()
    torch.manual_seed(1)
    header, stored = metadata(options.model), load_file(options.model, device=str(DEVICE))
    design = json.loads(header[KEY])
    weights = {n: (stored[n] * stored[f"{n}.scale"]).requires_grad_() for n in stored if not n.endswith(".scale")}
    network = Network(weights, design["shape"], len(design["lexicon"]))
    prefixes, shares = zip(*(text.rsplit("=", 1) for text in options.sets), strict=True)
    ends = [[float(share) for share in text.split(":")] for text in shares]
    fixes = Fixes([*prefixes, *filter(None, [options.validate])], network.lexicon)
    hold_to(network.losses(fixes.batch(torch.tensor([fixes.bounds[-2]])), torch.float32).sum(), fixes.last_set)
    if options.compile:
        for name in ("encode", "decode"):
            setattr(network, name, torch.compile(getattr(network, name), dynamic=False))

    descent = Descent(weights, lambda name: ROLES.get(name, "matrix"), clip=10.0)
    network.dropout = options.dropout
    start, step, done, reports = time.monotonic(), 0, 0.0, 0
    while done < 1:
        mix = [share[0] + done * (share[-1] - share[0]) for share in ends]
        counts = [round(options.batch * share / sum(mix)) for share in mix[1:]]
        mean = network.losses(fixes.sample([options.batch - sum(counts), *counts]), DTYPE).sum(1).mean()
        step += 1
        descent.step(mean, options.rate * min(1, step / min(200, (options.steps or 2000) / 10), (1 - done) / 0.6))
        done = step / options.steps if options.steps else (time.monotonic() - start) / options.seconds
        if done * 12 >= reports + 1:
            reports = int(done * 12)
            measured = held_out(Network(weights, network.shape, network.lexicon), fixes) if options.validate else ""
            print(f"{step * options.batch} fixes, loss {mean.item() / math.log(2):.2f}, {measured}", flush=True)
            save(weights, header, options.out)


if __name__ == "__main__":
    main()
