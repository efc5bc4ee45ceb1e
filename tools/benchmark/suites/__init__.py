"""The suites, in the order in which they run. Each one's docstring is its line in the help."""

from collections.abc import Callable

from ..lab import Lab
from ..report import Report
from .bfloat16 import bfloat16
from .compiling import compiling
from .conv import conv
from .eager import eager
from .gemm import gemm
from .lorenz import lorenz
from .real_nets import real_nets
from .recipes import recipes
from .science import science
from .sparse import sparse
from .steps import shapes, steps
from .threads import threads
from .train import train

SUITES: dict[str, Callable[[Lab], Report]] = {
    "steps": steps,
    "shapes": shapes,
    "conv": conv,
    "bfloat16": bfloat16,
    "nets": real_nets,
    "lorenz": lorenz,
    "eager": eager,
    "science": science,
    "sparse": sparse,
    "gemm": gemm,
    "threads": threads,
    "compile": compiling,
    "train": train,
    "recipes": recipes,
}

# Those that take --against. `threads` races wengert against itself, `recipes` takes too long, and
# older commits lack the programs of `nets`, `science` and `sparse`.
SUITES_FOR_TWO_BUILDS = [
    "steps",
    "shapes",
    "conv",
    "bfloat16",
    "lorenz",
    "eager",
    "gemm",
    "compile",
    "train",
]
