"""The transformer of src/model/transformer/network.rs, in PyTorch. transformer.py holds it to that one before it starts."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

PADDING = -1


@dataclass
class Batch:
    rows: Tensor  # for each distinct word, its rows of the embedding
    words: Tensor
    traits: Tensor
    steps: Tensor  # a word, PADDING, or -2 - place
    vectors: Tensor | None


def norm(states: Tensor) -> Tensor:
    return F.rms_norm(states, states.shape[-1:], eps=1e-6)


def sums(table: Tensor, indices: Tensor) -> Tensor:
    return F.embedding_bag(indices.flatten(0, -2).int(), table, mode="sum").unflatten(0, indices.shape[:-1])


class Network:
    def __init__(self, weights: Mapping[str, Tensor], shape: Mapping[str, int], lexicon: int) -> None:
        self.weights, self.shape, self.lexicon = weights, shape, lexicon
        self.dropout = 0.0

    def linear(self, states: Tensor, name: str) -> Tensor:
        return F.linear(states, self.weights[name].to(states.dtype))

    def project(self, states: Tensor, name: str, parts: int) -> tuple[Tensor, ...]:
        heads = self.linear(states, name).unflatten(2, (parts, self.shape["heads"], -1))
        return tuple(part.transpose(1, 2) for part in heads.unbind(2))

    def add(self, states: Tensor, hidden: Tensor, name: str) -> Tensor:
        return states + F.dropout(self.linear(hidden, name), self.dropout)

    def attend(self, states: Tensor, parts: tuple[Tensor, ...], name: str, is_causal: bool = False) -> Tensor:
        seen = F.scaled_dot_product_attention(parts[0], parts[1], parts[2], is_causal=is_causal)
        return self.add(states, seen.transpose(1, 2).flatten(2), name)

    def feed_forward(self, states: Tensor, layer: str) -> Tensor:
        hidden = F.relu(self.linear(norm(states), f"{layer}.up"))
        return self.add(states, hidden * hidden, f"{layer}.down")

    def encode(self, words: Tensor, traits: Tensor, vectors: Tensor | None) -> Tensor:
        padded = F.pad(words, (0, 0, 1, 1))
        states = self.linear(torch.cat([padded[:, :-2], words, padded[:, 2:]], 2), "input")
        states = states + traits + self.weights["positions"].to(words.dtype)
        if vectors is not None:
            states = states + self.linear(vectors.to(words.dtype) / 32, "vectors")
        for layer in (f"encoder.{index}" for index in range(self.shape["encoders"])):
            states = self.attend(states, self.project(norm(states), f"{layer}.look", 3), f"{layer}.mix")
            states = self.feed_forward(states, layer)
        return norm(states)

    def decode(self, states: Tensor, memory: Tensor, lexicon: Tensor, is_right: Tensor) -> Tensor:
        for layer in (f"decoder.{index}" for index in range(self.shape["decoders"])):
            states = self.attend(states, self.project(norm(states), f"{layer}.look", 3), f"{layer}.mix", True)
            parts = self.project(norm(states), f"{layer}.query", 1) + self.project(memory, f"{layer}.memory", 2)
            states = self.feed_forward(self.attend(states, parts, f"{layer}.gather"), layer)
        widths = [self.shape["word"], self.shape["width"], self.shape["width"]]
        queries = self.linear(norm(states), "head").split(widths, 2)
        pairs = zip(queries, (lexicon, memory, memory), strict=True)
        scores = torch.cat([(query * query.shape[2] ** -0.5) @ keys.mT for query, keys in pairs], 2).float()
        return scores.logsumexp(2) - scores.masked_fill(~is_right, -1e9).logsumexp(2)

    def losses(self, batch: Batch, dtype: torch.dtype) -> Tensor:
        """The negative log-likelihood of each step of each patch."""
        table, steps = self.weights["embedding"], batch.steps
        is_trait = torch.zeros(*batch.words.shape, 256, dtype=dtype, device=steps.device)
        traits = is_trait.scatter_(2, batch.traits.long(), 1) @ self.weights["traits"].to(dtype)
        memory = self.encode(sums(table, batch.rows[batch.words]).to(dtype), traits, batch.vectors)

        positions = torch.arange(batch.words.shape[1], device=steps.device)
        is_copy, is_place = steps[..., None] == batch.words[:, None], steps[..., None] == -2 - positions
        is_listed = steps[..., None] == torch.arange(self.lexicon, device=steps.device)
        last = F.pad(steps, (1, -1), value=PADDING)
        sources = F.pad((is_copy | is_place).to(dtype), (0, 0, 1, -1))
        read = sources / sources.sum(2, keepdim=True).clamp(min=1) @ memory
        said = torch.cat([sums(table, batch.rows[last.clamp(min=0)]).to(dtype), read], 2)
        kinds = torch.where(last < PADDING, 1 + (last < PADDING).cumsum(1) % 2, 3 * (last >= 0))
        order = F.one_hot(kinds, 4).to(dtype) @ self.weights["steps"][:4].to(dtype) + self.weights["steps"][4:].to(
            dtype
        )
        lexicon = sums(table, batch.rows[: self.lexicon]).to(dtype)
        is_right = torch.cat([is_listed, is_copy, is_place], 2)
        return self.decode(self.linear(said, "said") + order, memory, lexicon, is_right) * (steps != PADDING)
