"""The PyTorch runs that `mlp` and `convnet` are held to. Arguments: MODEL FOLDER.

It logs as `wengert train` does, after a first line that says that its imports are done.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .cifar import TEST, read_records
from .torch_linear import faster_linear

SIDE, SHIFT, CLASSES = 32, 2, 10
SMOOTHING, WEIGHT_DECAY, WARMUP = 0.1, 0.05, 0.2
MLP_BATCH_SIZE = 256


class HiddenLayer(nn.Linear):  # type: ignore[misc, unused-ignore]  # Any, without PyTorch
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)
        self.engine = faster_linear(MLP_BATCH_SIZE, self.weight)

    def forward(self, input: Tensor) -> Tensor:
        return self.engine(input, self.weight, None)


def mlp() -> nn.Module:
    layers: list[nn.Module] = [nn.Flatten()]
    for inputs, outputs in (3 * SIDE * SIDE, 512), (512, 512):
        layers += [HiddenLayer(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU(True)]
    return nn.Sequential(*layers, nn.Linear(512, CLASSES))


def convnet() -> nn.Module:
    layers: list[nn.Module] = []
    channels = 3, 32, 64, 64, 128, 128
    for block, (inputs, outputs) in enumerate(zip(channels, channels[1:], strict=False), 1):
        layers.append(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False))
        layers += [nn.MaxPool2d(2)] if block in (1, 2, 4) else []
        layers += [nn.BatchNorm2d(outputs), nn.ReLU(True)]
    net = nn.Sequential(*layers, nn.MaxPool2d(4), nn.Flatten(), nn.Linear(128, CLASSES))
    net.to(memory_format=torch.channels_last)
    return net


# The net, its batch size, peak rate and epochs.
RECIPES = {"mlp": (mlp, MLP_BATCH_SIZE, 2e-3, 25), "convnet": (convnet, 128, 5e-3, 10)}


class Images:
    """Padded and mirrored once, as bytes, so that a shifted and flipped batch is one gather."""

    def __init__(self, pixels: Tensor, channels_last: bool) -> None:
        padded = functional.pad(pixels, [SHIFT] * 4, mode="reflect")
        both = torch.cat([padded, padded.flip(3)])
        if channels_last:
            both = both.contiguous(memory_format=torch.channels_last)
        windows = both.unfold(2, SIDE, 1).unfold(3, SIDE, 1)
        order = (0, 2, 3, 4, 5, 1) if channels_last else (0, 2, 3, 1, 4, 5)
        self.windows, self.channels_last = windows.permute(order), channels_last

    def altered(self, batch: Tensor) -> Tensor:
        flipped = torch.randint(2, batch.shape) * (len(self.windows) // 2)
        down, right = torch.randint(2 * SHIFT + 1, (2, len(batch)))
        images = self.windows[batch + flipped, down, right]
        return images.permute(0, 3, 1, 2) if self.channels_last else images


def normalized(images: Tensor) -> Tensor:
    return images.float().sub_(120).div_(64)


def train(model: str, pixels: Tensor, labels: Tensor) -> nn.Module:
    make_net, batch_size, rate, epochs = RECIPES[model]
    net, images = make_net(), Images(pixels, model == "convnet")
    batches = [b for _ in range(epochs) for b in torch.randperm(len(labels)).split(batch_size)]
    optimizer = torch.optim.AdamW(net.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    for step, batch in enumerate(batches, 1):
        done = step / len(batches)
        optimizer.param_groups[0]["lr"] = rate * min(done / WARMUP, (1 - done) / (1 - WARMUP))
        scores = net(normalized(images.altered(batch)))
        loss = functional.cross_entropy(scores, labels[batch], label_smoothing=SMOOTHING)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 100 == 0:
            print(f"(Iteration {step} / {len(batches)}) loss:{loss.item():f}", flush=True)
    return net.eval()


def main() -> None:
    torch.set_flush_denormal(True)
    torch.manual_seed(1)
    torch.optim.AdamW([torch.zeros(1)])  # PyTorch imports much of itself only now
    print("ready", flush=True)
    records = read_records(Path(sys.argv[2]))
    pixels = torch.from_numpy(records[:, 1:]).reshape(-1, 3, SIDE, SIDE)
    labels = torch.from_numpy(records[:, 0].astype(np.int64))
    net = train(sys.argv[1], pixels[: TEST.start], labels[: TEST.start])
    with torch.inference_mode():
        guesses = torch.cat([net(normalized(some)).argmax(1) for some in pixels[TEST].split(250)])
    print(f"acc_test:{(guesses == labels[TEST]).float().mean():f}", flush=True)


if __name__ == "__main__":
    main()
