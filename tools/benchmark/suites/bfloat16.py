"""Training steps with bfloat16 products, beside float32 and PyTorch's autocast."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ..lab import Lab
from ..nets import CONV_NET, NAMED_NETS, Net
from ..programs import note
from ..race import Race, Runner, interleave
from ..report import Report, figure
from .steps import entrants

NETS = [*(net for net in NAMED_NETS if net.name == "wide"), CONV_NET]
OURS, FLOAT32, PEER = "wengert", "wengert, float32", "PyTorch autocast"
GAIN, LEAD = 1.7, 1.3  # the speeds that are wanted over 0.1.0's float32, and over the peer

# Each side must match our float32. Rounding to bfloat16 moves a number by up to 2^-8 of itself.
TOLERANCES = {"loss": 2**-8, "loss-drop": 0.02}


def has_instructions() -> bool:
    is_avx512 = os.environ.get("WENGERT_KERNELS", "") in {"", "avx512"}
    return is_avx512 and "avx512_bf16" in Path("/proc/cpuinfo").read_text()


def autocast_for(lab: Lab, net: Net, problem: Path) -> dict[str, Sequence[Runner]]:
    """As in float32, only a dense net is also tried compiled."""
    lab.install("numpy", "torch")
    trainers = ["Autocast"] if net is CONV_NET else ["Autocast", "CompiledAutocast"]
    server = lab.server("torch", lab.threads)
    return {PEER: [partial(server.ask, "torch", trainer, str(problem)) for trainer in trainers]}


def race_net(lab: Lab, net: Net) -> Race:
    ours = {
        FLOAT32: lab.bench(*net.arguments),
        OURS: lab.bench(*net.arguments, "--precision", "bfloat16"),
    }
    with entrants(lab, net, ours, autocast_for, TOLERANCES) as runners:
        return interleave(runners, lab.rounds, net.seconds)


def bfloat16(lab: Lab) -> Report:
    """wide and conv in bfloat16, beside float32 and PyTorch's autocast"""
    rivals = [FLOAT32, PEER] if lab.with_peers else [FLOAT32]
    leads = [f"Speed over {rival.removeprefix('wengert, ')}" for rival in rivals]
    report = Report(["Microseconds a step", "wengert, bfloat16", *rivals, *leads])
    if not has_instructions():
        note("Skipping bfloat16: it gains only on the avx512 kernels of a CPU with AVX512_BF16.")
        return report
    for net in (net for net in NETS if lab.wants(net.name)):
        race, label = race_net(lab, net), f"{net.name} in bfloat16"
        figures = [*map(race.median, [OURS, *rivals]), *(race.ratio(x, OURS) for x in rivals)]
        report.rows.append([net.name, *map(figure, figures)])
        report.compare(label, race, lab.baseline, gain=GAIN)
        if lab.with_peers:
            report.at_least(f"{label}: speed over {PEER}", race.ratio(PEER, OURS), LEAD)
    return report
