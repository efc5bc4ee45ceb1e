"""distilgpt2 in PyTorch, as in real_nets/language.c, with fused attention and a fused optimizer."""

import re
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from .real_timing import Step
from .torch_parts import Parts


class Gpt2:
    def __init__(self, parts: Parts, adapter_rank: int = 0, has_cache: bool = False) -> None:
        sizes = (2, 2, 16, 50, 24, 8) if parts.small else (6, 12, 768, 50257, 1024, 64)
        self.blocks, self.heads, self.width, self.vocabulary, self.positions, self.passage = sizes
        self.parts, self.adapter_rank, self.has_cache = parts, adapter_rank, has_cache
        self.adapters = replace(parts, frozen=False)  # on the same tensors
        # A checkpoint has these as [in, out], and PyTorch's own layout is [out, in].
        for name in parts.start or {}:
            if parts.start and re.search(r"\.c_\w+\.weight", name):
                parts.start[name] = parts.start[name].T.contiguous()

    def adapter(self, name: str, x: Tensor) -> Tensor:
        rank, width = self.adapter_rank, self.width
        down = self.adapters.weight(f"{name}.lora_A.weight", (rank, width), 0, (2 / width) ** 0.5)
        up = self.adapters.weight(f"{name}.lora_B.weight", (3 * width, rank), 0, 0)
        return functional.linear(functional.linear(x, down), up)

    def cached(self, name: str, new: Tensor) -> Tensor:
        """The new token is always the last, so it sees every slot."""
        cache = self.parts.buffer(name, (1, self.heads, self.positions, new.shape[-1]), 0.0)
        cache[:, :, -1:] = new
        return cache

    def attention(self, name: str, x: Tensor) -> Tensor:
        joined = self.parts.linear(f"{name}.c_attn", x, 3 * self.width)
        if self.adapter_rank:
            joined = joined + self.adapter(f"{name}.c_attn", x)
        q, k, v = joined.view(*x.shape[:2], 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        if self.has_cache:
            k, v = self.cached(f"{name}.keys", k), self.cached(f"{name}.values", v)
        y = functional.scaled_dot_product_attention(q, k, v, is_causal=not self.has_cache)
        return self.parts.linear(f"{name}.c_proj", y.transpose(1, 2).flatten(2), self.width)

    def logits(self, tokens: Tensor, first: int = 0) -> Tensor:
        parts, width = self.parts, self.width
        words = parts.weight("transformer.wte.weight", (self.vocabulary, width), 0, 0.02)
        positions = parts.weight("transformer.wpe.weight", (self.positions, width), 0, 0.02)
        x = functional.embedding(tokens, words) + positions[first : first + tokens.shape[1]]
        for block in range(self.blocks):
            name = f"transformer.h.{block}"
            x = x + self.attention(f"{name}.attn", parts.layer_norm(f"{name}.ln_1", x))
            y = parts.linear(f"{name}.mlp.c_fc", parts.layer_norm(f"{name}.ln_2", x), 4 * width)
            x = x + parts.linear(
                f"{name}.mlp.c_proj", functional.gelu(y, approximate="tanh"), width
            )
        return parts.product(parts.layer_norm("transformer.ln_f", x), words)

    def trainer(self, batch: int, length: int, rate: float) -> Step:
        tokens = self.parts.indices(0, self.vocabulary, batch, length + 1)
        given, wanted = tokens[:, :-1], tokens[:, 1:].flatten()
        return self.parts.trainer(
            lambda: functional.cross_entropy(self.logits(given).flatten(0, 1), wanted),
            partial(torch.optim.AdamW, lr=rate, weight_decay=0.01, fused=True),
        )


def gpt2(parts: Parts) -> Step:
    net = Gpt2(parts)
    return net.trainer(4, net.passage, 1e-4)


def gpt2_lora(parts: Parts) -> Step:
    net = Gpt2(replace(parts, frozen=True), adapter_rank=8)
    return net.trainer(1, net.positions, 1e-3)


def gpt2_decode(parts: Parts) -> Step:
    net = Gpt2(replace(parts, training=False), has_cache=True)
    token = parts.indices(0, net.vocabulary, 1, 1)

    def step() -> Tensor:
        with torch.inference_mode():
            return net.logits(token, net.positions - 1).square().mean()

    return step
