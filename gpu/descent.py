"""The optimiser and schedule of src/learn, for a GPU."""

import math
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
DTYPE = torch.bfloat16 if DEVICE.type == "cuda" else torch.float32
DECAY = 0.1
# For each role that Adam serves, its share of the rate and its decay.
ROLES = {"embedding": (4, DECAY / 16), "decaying": (1, DECAY), "plain": (1, 0.0)}


def metadata(path: Path) -> dict[str, str]:
    with safe_open(path, "pt") as file:
        return dict(file.metadata())


def hold_to(loss: Tensor, path: Path) -> None:
    """Stops unless a loss is the one that bothways wrote into a file."""
    found, expected = loss.item(), float(metadata(path)["loss"])
    if not abs(found - expected) <= 0.01 * expected + 0.01:
        raise SystemExit(f"the loss is {found} here and {expected} in bothways")


class Descent:
    """Muon for the weights whose role is "matrix", with those of one size taken together, and Adam for the rest."""

    def __init__(self, weights: dict[str, Tensor], role: Callable[[str], str], clip: float) -> None:
        def having(wanted: str) -> list[Tensor]:
            return [tensor for name, tensor in weights.items() if role(name) == wanted]

        groups = [
            {"params": having(name), "speed": speed, "weight_decay": decay} for name, (speed, decay) in ROLES.items()
        ]
        self.adam = torch.optim.AdamW([group for group in groups if group["params"]], betas=(0.9, 0.99), fused=True)
        sizes = sorted({matrix.shape for matrix in having("matrix")})
        self.groups = [[matrix for matrix in having("matrix") if matrix.shape == size] for size in sizes]
        self.means = [torch.zeros(len(group), *group[0].shape, device=DEVICE) for group in self.groups]
        self.weights, self.clip = list(weights.values()), clip

    def step(self, loss: Tensor, rate: float) -> None:
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.weights, self.clip)
        for group in self.adam.param_groups:
            group["lr"] = rate * group["speed"]
        with torch.no_grad():
            self.adam.step()
            for matrices, mean in zip(self.groups, self.means, strict=True):
                muon(matrices, mean, rate)
        for tensor in self.weights:
            tensor.grad = None


def muon(matrices: list[Tensor], mean: Tensor, rate: float) -> None:
    gradient = torch.stack([matrix.grad for matrix in matrices if matrix.grad is not None])
    x = gradient.add(mean.mul_(0.95).add_(gradient), alpha=0.95)
    is_tall = x.shape[1] > x.shape[2]
    x = ((x.mT if is_tall else x) / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(DTYPE)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    steps = (x.mT if is_tall else x).float().contiguous().unbind()
    torch._foreach_mul_(matrices, 1 - DECAY * rate)
    torch._foreach_add_(matrices, steps, alpha=-rate * 0.3 * math.sqrt(x.shape[2]))
