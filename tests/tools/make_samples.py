"""Makes samples/: small models that PyTorch trained, some images, and PyTorch's scores for them.

Run it in this folder, with a Python that has torch, numpy, safetensors and pillow:

    PYTHONPATH=../../tools/examples python make_samples.py
"""

import json
from pathlib import Path

import numpy
import torch
from PIL import Image
from with_pytorch import build, save

SAMPLES = Path("samples")
SHAPE = (3, 9, 10)


def make_images():
    """The first is also a JPEG, as pillow decodes it."""
    images = torch.randint(256, (4, *SHAPE), dtype=torch.uint8)
    file = SAMPLES / "picture.jpg"
    Image.fromarray(images[0].permute(1, 2, 0).numpy()).save(file, quality=95, subsampling=0)
    images[0] = torch.tensor(numpy.array(Image.open(file))).permute(2, 0, 1)
    numpy.save(SAMPLES / "images.npy", images.numpy())
    return images


def scores_of(model, hidden, images):
    metadata = {"model": model, "hidden": hidden, "activation": "relu", "classes": "a\nb\nc"}
    net = build(metadata, 120 + 9 * torch.rand(SHAPE), 60 + 9 * torch.rand(SHAPE))
    optimizer = torch.optim.Adam(net.parameters(), 3e-3)
    for _ in range(80):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(net(images), torch.tensor([0, 1, 2, 0])).backward()
        optimizer.step()
    save(net, metadata, SAMPLES / f"{model}.safetensors")
    return net.eval()(images).flatten().tolist()


torch.manual_seed(1)
SAMPLES.mkdir(exist_ok=True)
IMAGES = make_images()
MODELS = {"two-layer": "4", "mlp": "4,5", "convnet": "4,5,4,9,7"}
SCORES = {model: scores_of(model, hidden, IMAGES) for model, hidden in MODELS.items()}
(SAMPLES / "scores.json").write_text(json.dumps(SCORES) + "\n")
