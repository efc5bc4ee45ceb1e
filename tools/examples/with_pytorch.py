"""Moves the models of `wengert train` to and from PyTorch. Needs torch, numpy and safetensors.

    python tools/examples/with_pytorch.py MODEL.safetensors SAMPLES.npy

prints PyTorch's scores for the samples, which are laid out as in training, as JSON.
"""

import json
import sys
from collections import OrderedDict
from collections.abc import Callable

import numpy
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": nn.ReLU,
    "leaky-relu": nn.LeakyReLU,
    "gelu": nn.GELU,
    "sigmoid": nn.Sigmoid,
    "tanh": nn.Tanh,
    "none": nn.Identity,
}
Layers = OrderedDict[str, nn.Module]


class Input(nn.Module):  # type: ignore[misc, unused-ignore]
    """Takes raw samples. The mean and std have the shape of one, with its channels first."""

    mean: Tensor
    std: Tensor | None
    whitening: Tensor | None

    def __init__(
        self, mean: Tensor, std: Tensor | None, channels_last: bool, whitening: Tensor | None = None
    ) -> None:
        super().__init__()
        self.channels_last = channels_last
        self.register_buffer("mean", mean)
        self.register_buffer("std", std)
        self.register_buffer("whitening", whitening)

    def forward(self, x: Tensor) -> Tensor:
        shape = self.mean.shape
        if x.ndim != 4:  # rows, or grey images
            x = x.reshape(len(x), *((*shape[1:], shape[0]) if self.channels_last else shape))
        if self.channels_last:
            x = x.movedim(-1, 1)
        if x.shape[1:] != shape:
            raise ValueError("the samples must be shaped as those of the training were")
        x = (x.to(self.mean.dtype) - self.mean).float()
        x = x if self.std is None else x / self.std
        if self.whitening is None:
            return x
        if self.whitening.ndim == 2:
            return x.flatten(1) @ self.whitening.T
        return nn.functional.conv2d(x, self.whitening).relu()


class Target(nn.Module):  # type: ignore[misc, unused-ignore]
    """Brings a regression's output to the unit of its labels."""

    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(0.0))
        self.register_buffer("std", torch.tensor(1.0))

    def forward(self, x: Tensor) -> Tensor:
        return x * self.std + self.mean


def activation_layers(i: int, metadata: dict[str, str]) -> Layers:
    layers = Layers({f"activation{i}": ACTIVATIONS[metadata["activation"]]()})
    if rate := float(metadata.get("dropout", 0)):
        layers[f"dropout{i}"] = nn.Dropout(rate)
    return layers


def dense_layers(sizes: list[int], metadata: dict[str, str], batch_norm: bool) -> Layers:
    layers = Layers(flatten=nn.Flatten())
    for i in range(1, len(sizes) - 1):
        layers[f"fc{i}"] = nn.Linear(sizes[i - 1], sizes[i], bias=not batch_norm)
        if batch_norm:
            layers[f"bn{i}"] = nn.BatchNorm1d(sizes[i])
        layers.update(activation_layers(i, metadata))
    layers[f"fc{len(sizes) - 1}"] = nn.Linear(sizes[-2], sizes[-1])
    return layers


def conv_layers(sizes: list[int], metadata: dict[str, str], batch_norm: bool, side: int) -> Layers:
    layers = Layers()
    pooling = (1, 3, 5) if metadata["model"] == "convnet-whitened" else (1, 2, 4)
    for i in range(1, len(sizes) - 1):
        layers[f"conv{i}"] = nn.Conv2d(sizes[i - 1], sizes[i], 3, padding=1, bias=not batch_norm)
        if i in pooling and side >= 2:
            layers[f"pool{i}"] = nn.MaxPool2d(2)
            side //= 2
        if batch_norm:
            layers[f"bn{i}"] = nn.BatchNorm2d(sizes[i])
        layers.update(activation_layers(i, metadata))
    layers.update(pool=nn.AdaptiveMaxPool2d(1), flatten=nn.Flatten())
    layers["fc"] = nn.Linear(sizes[-2], sizes[-1])
    return layers


def build(
    metadata: dict[str, str], mean: Tensor, std: Tensor | None, whitening: Tensor | None = None
) -> nn.Module:
    """A net whose state_dict has the names of wengert's file."""
    hidden = [int(size) for size in metadata["hidden"].split(",") if size != "none"]
    sizes = [*hidden, len(metadata["classes"].split("\n"))]
    usual = "no" if metadata["model"] == "two-layer" else "yes"
    batch_norm = metadata.get("batch-norm", usual) == "yes"
    first = Input(mean, std, metadata.get("channels") == "last", whitening)
    inputs = first(torch.zeros(1, mean.numel()))[0]
    if metadata["model"].startswith("convnet"):
        layers = conv_layers([len(inputs), *sizes], metadata, batch_norm, min(inputs.shape[1:]))
    else:
        layers = dense_layers([inputs.numel(), *sizes], metadata, batch_norm)
    if metadata.get("loss") == "squared":
        layers["target"] = Target()
    return nn.Sequential(Layers(input=first, **layers))


def load(path: str) -> nn.Module:
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    state = {k: v for k, v in load_file(path).items() if not k.startswith("optimizer.")}
    net = build(metadata, state["input.mean"], state.get("input.std"), state.get("input.whitening"))
    net.load_state_dict(state)
    return net.eval()


def scale_of(mean: Tensor) -> dict[str, str]:
    """The pixels' scale, where their mean shows it. With a white of 0, pictures are refused."""
    for white in (1, 255):
        if mean.min() >= 0 and white / 4 <= mean.max() <= white:
            pixels = {"range": f"0,{white},{white / 4}"} if mean.ndim == 3 else {}
            return {"white": str(white), **pixels}
    return {"white": "0"}


def save(net: nn.Module, metadata: dict[str, str], path: str) -> None:
    """The metadata is that which built the net: model, hidden, activation and classes.

    Add white, the value of a white pixel, if the mean of the samples does not show it.
    """
    state = {name: tensor.contiguous() for name, tensor in net.state_dict().items()}
    is_last = any(isinstance(layer, Input) and layer.channels_last for layer in net.children())
    defaults = {
        "batch-norm": "yes" if "bn1.weight" in state else "no",
        "channels": "last" if is_last else "first",
        "input-type": str(state["input.mean"].dtype).removeprefix("torch."),
        **({} if "white" in metadata else scale_of(state["input.mean"])),
    }
    save_file(state, path, {**defaults, **metadata, "wengert": "2"})


if __name__ == "__main__":
    print(json.dumps(load(sys.argv[1])(torch.from_numpy(numpy.load(sys.argv[2]))).tolist()))
