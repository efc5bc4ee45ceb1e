"""The mlp and convnet recipes, on all of CIFAR-10, and their whitened kin."""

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
from ..race import Race, interleave
from ..report import Report, figure
from .train import find_cifar

PEER = "PyTorch"
SEEDS = 1, 2, 3
# The least accuracy, in percent, and the most time, as a share of the peer's.
TARGETS = {"mlp": (63.5, 0.6), "convnet": (86.5, 0.7)}
# The same for the whitened recipes, with the time as a multiple of the plain one's in 0.1.0.
WHITENED_TARGETS = {"mlp": (70, 3), "convnet": (90, 1.5)}


class Run:
    """One training, which is paused between its turns. A turn ends at a line of its log."""

    def __init__(self, program: Program, turns: int, imports_first: bool = False) -> None:
        self.program, self.turns, self.imports_first = program, turns, imports_first
        self.process: subprocess.Popen[str] | None = None
        self.done = self.seconds = self.accuracy = 0.0
        self.turns_taken = 0

    def start(self) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            ["stdbuf", "-oL", *self.program.command()],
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


def training(lab: Lab, command: Path, model: str, folder: Path, seed: int) -> Run:
    words = [command, "train", "--data", folder, "--model", model, "--validation", 0]
    return Run(Program([*words, "--seed", seed], lab.threads), lab.rounds)


def race_runs(lab: Lab, runs: dict[str, Run], prefix: str, report: Report) -> Race:
    with ExitStack() as stack:
        for run in runs.values():
            stack.enter_context(closing(run))
        race = interleave(runs, lab.rounds, 0)
    for name, run in runs.items():
        report.rows.append([prefix + name, figure(run.seconds), f"{run.accuracy:.2f}%"])
    return race


def compare(lab: Lab, model: str, folder: Path, report: Report) -> None:
    note(f"recipes: {model}")
    ours = {
        f"wengert, seed {seed}": training(lab, lab.build.command, model, folder, seed)
        for seed in SEEDS
    }
    peer = Run(lab.python_peer("reference", lab.threads, model, folder), lab.rounds, True)
    race = race_runs(lab, {**ours, PEER: peer}, f"{model}: ", report)
    accuracy, share = TARGETS[model]
    accuracies, times = zip(*((run.accuracy, run.seconds) for run in ours.values()), strict=True)
    report.at_least(f"{model}: mean accuracy", mean(accuracies), accuracy, "%")
    report.at_most(f"{model}: mean time over {PEER}'s", mean(times) / peer.seconds, share)
    by_rounds = median(race.ratio(name, PEER) for name in ours)
    report.at_most(f"{model}: the same, median of the rounds", by_rounds, share)


def recipes(lab: Lab) -> Report:
    """the mlp and convnet recipes on all of CIFAR-10, beside PyTorch; takes half an hour"""
    report = Report(["The whole run", "Seconds", "Test accuracy"])
    for model in filter(lab.wants, TARGETS):
        if folder := find_cifar(model):
            lab.install("numpy", "torch")
            compare(lab, model, folder, report)
    return report


def compare_whitened(lab: Lab, plain: str, folder: Path, report: Report) -> None:
    model = f"{plain}-whitened"
    note(model)
    ours = {
        f"{model}, seed {seed}": training(lab, lab.build.command, model, folder, seed)
        for seed in SEEDS
    }
    other = f"{plain} of {lab.baseline.name}" if lab.baseline else plain
    runs = {**ours, other: training(lab, lab.builds[-1].command, plain, folder, SEEDS[0])}
    race = race_runs(lab, runs, "", report)
    accuracy, factor = WHITENED_TARGETS[plain]
    accuracies = [run.accuracy for run in ours.values()]
    report.at_least(f"{model}: mean accuracy", mean(accuracies), accuracy, "%")
    if lab.baseline:
        ratio = median(race.ratio(name, other) for name in ours)
        report.at_most(f"{model}: time over {other}", ratio, factor)


def whitened(lab: Lab) -> Report:
    """the whitened recipes on all of CIFAR-10, beside the plain ones; takes half an hour"""
    report = Report(["The whole run", "Seconds", "Test accuracy"])
    for plain in filter(lab.wants, WHITENED_TARGETS):
        if folder := find_cifar(f"{plain}-whitened"):
            compare_whitened(lab, plain, folder, report)
    return report
