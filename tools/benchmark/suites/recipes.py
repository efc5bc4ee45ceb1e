"""The mlp and convnet recipes, plain and whitened, on all of CIFAR-10."""

import re
import signal
import subprocess
from contextlib import ExitStack, closing
from math import ceil
from pathlib import Path
from statistics import mean, median
from time import perf_counter

from ..lab import Lab
from ..programs import BenchmarkError, Program, Reading, note
from ..race import interleave
from ..report import Report, figure
from .train import find_cifar

PEER = "PyTorch"
SEEDS = 1, 2, 3
# The least accuracy, in percent, and the most time, as a share of the peer's.
TARGETS = {
    "mlp": (63.5, 0.6),
    "mlp-whitened": (70, 1.7),
    "convnet": (86.5, 0.7),
    "convnet-whitened": (90, 1.2),
}


class Run:
    """One training, which is paused between its turns. A turn ends at a line of its log."""

    def __init__(self, program: Program, turns: int, imports_first: bool = False) -> None:
        self.program, self.turns, self.imports_first = program, turns, imports_first
        self.process: subprocess.Popen[str] | None = None
        self.done = self.seconds = self.accuracy = 0.0
        self.turns_taken = 0

    def start(self) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            self.program.command(),
            env=self.program.environment(),
            stdout=subprocess.PIPE,
            text=True,
        )
        if self.imports_first and process.stdout:
            process.stdout.readline()
        return process

    def follow(self, process: subprocess.Popen[str], goal: float) -> float:
        """Reads the log until the fraction `goal` of the steps is done. Returns how much is."""
        for line in process.stdout or ():
            if found := re.match(r"acc_test:(.*)", line):
                self.accuracy = 100 * float(found[1])
                return 1
            found = re.match(r"\(Iteration (\d+) / (\d+)\)", line)
            if found and goal < 1 and int(found[1]) >= ceil(goal * int(found[2])):
                return int(found[1]) / int(found[2])
        raise BenchmarkError(f"this failed: {' '.join(self.program.command())}")

    def __call__(self, _seconds: float) -> Reading:
        """Runs one turn, and extrapolates its time to the whole run."""
        self.process = self.process or self.start()
        self.turns_taken += 1
        self.process.send_signal(signal.SIGCONT)
        start = perf_counter()
        done = self.follow(self.process, self.turns_taken / self.turns)
        seconds = perf_counter() - start
        self.process.send_signal(signal.SIGSTOP)
        if done == self.done:
            raise BenchmarkError("the run is too short for so many --rounds")
        share, self.done, self.seconds = done - self.done, done, self.seconds + seconds
        return {"time": seconds / share}

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()


def training(lab: Lab, model: str, folder: Path, seed: int) -> Run:
    words = [lab.build.command, "train", "--data", folder, "--model", model, "--validation", 0]
    return Run(Program([*words, "--seed", seed], lab.threads), lab.rounds)


def race_models(lab: Lab, net: str, models: list[str], folder: Path, report: Report) -> None:
    """Every seed of these models takes turns with the peer's one run of `net`."""
    names = {model: [f"{model}: wengert, seed {seed}" for seed in SEEDS] for model in models}
    runs = {
        name: training(lab, model, folder, seed)
        for model in models
        for name, seed in zip(names[model], SEEDS, strict=True)
    }
    peer = f"{net}: {PEER}"
    runs[peer] = Run(lab.python_peer("reference", lab.threads, net, folder), lab.rounds, True)
    with ExitStack() as stack:
        for run in runs.values():
            stack.enter_context(closing(run))
        race = interleave(runs, lab.rounds, 0)
    report.rows += [
        [name, figure(run.seconds), f"{run.accuracy:.2f}%"] for name, run in runs.items()
    ]
    for model, seeds in names.items():
        least_accuracy, most_time = TARGETS[model]
        accuracy = mean(runs[name].accuracy for name in seeds)
        time = mean(runs[name].seconds for name in seeds) / runs[peer].seconds
        by_rounds = median(race.ratio(name, peer) for name in seeds)
        report.at_least(f"{model}: mean accuracy", accuracy, least_accuracy, "%")
        report.at_most(f"{model}: mean time over {PEER}'s", time, most_time)
        report.at_most(f"{model}: the same, median of the rounds", by_rounds, most_time)


def recipes(lab: Lab) -> Report:
    """mlp and convnet, plain and whitened, on all of CIFAR-10, beside PyTorch; 40 minutes"""
    report = Report(["The whole run", "Seconds", "Test accuracy"], summary="sums")
    for net in "mlp", "convnet":
        models = list(filter(lab.wants, [net, f"{net}-whitened"]))
        if models and (folder := find_cifar(net)):
            note(f"recipes: {', '.join(models)}")
            lab.install("numpy", "torch")
            race_models(lab, net, models, folder, report)
    return report
