"""Scalar graphs beside Adept, ADOL-C and CasADi."""

from collections.abc import Callable
from dataclasses import dataclass

from ..lab import Lab
from ..programs import KEEP_MEMORY, Program, note, output_of
from ..race import Race, interleave, qualify
from ..report import Report, figure

SECONDS = 0.25
OPS = 600_000
IN_CPP = "wengert.hpp"
TOLERANCES = {"loss": 1e-10, "gradient": 1e-10}


def adolc(lab: Lab, mode: str) -> list[Program]:
    lab.used["ADOL-C"] = output_of(["pkg-config", "--modversion", "adolc"]).strip()
    program = lab.compile("lorenz_adolc.cpp", flags=["-ladolc"])
    return [Program([program, mode], 1, memory) for memory in ({}, KEEP_MEMORY)]


def in_cpp(lab: Lab, constants: str) -> list[Program]:
    return [Program([lab.compile("lorenz_wengert.cpp", flags=lab.build.link_flags), constants], 1)]


PEERS: dict[str, Callable[[Lab], list[Program]]] = {
    "Adept": lambda lab: [Program([lab.adept(), "lorenz"], 1)],
    "ADOL-C, recording": lambda lab: adolc(lab, "record"),
    "ADOL-C, replaying": lambda lab: adolc(lab, "replay"),
    "CasADi's C": lambda lab: lab.casadi("lorenz", "lorenz_casadi.c", "casadi_lorenz"),
    IN_CPP: lambda lab: in_cpp(lab, "vars"),
    f"{IN_CPP}, with literals": lambda lab: in_cpp(lab, "literals"),
}


@dataclass(frozen=True)
class Mode:
    name: str
    flags: list[str]  # of `wengert bench lorenz`
    leads: dict[str, float | None]  # the peers, and the speed that is wanted over each
    gain: float | None = 1  # over 0.1.0, which replays its unrolled plan in place of a loop


MODES = [
    Mode("record and backward", ["--eager"], {"Adept": None, "ADOL-C, recording": 2}, gain=1.6),
    Mode("C beside C++", ["--eager"], {IN_CPP: None, f"{IN_CPP}, with literals": None}, gain=None),
    Mode("replay", [], {"ADOL-C, replaying": 3}),
    Mode("scan", ["--scan"], {"ADOL-C, replaying": None}, gain=None),
    Mode("scan, native", ["--scan", "--native"], {"CasADi's C": 1}, gain=3.2),
]


def race_mode(lab: Lab, mode: Mode) -> Race:
    contenders = {"wengert": [lab.bench("lorenz", *mode.flags)]}
    if lab.baseline:
        old_flags = [flag for flag in mode.flags if flag == "--eager"]
        contenders[lab.baseline.name] = [lab.bench("lorenz", *old_flags, build=lab.baseline)]
    if lab.with_peers:
        contenders |= {peer: PEERS[peer](lab) for peer in mode.leads}
    return interleave(qualify(contenders, SECONDS, TOLERANCES), lab.rounds, SECONDS)


def lorenz(lab: Lab) -> Report:
    """a scalar ODE's gradient, recorded and replayed, beside Adept, ADOL-C and CasADi"""
    report = Report(["Nanoseconds an op", "Peer", "wengert", "The peer", "Speed over the peer"])
    for mode in MODES:
        name = f"lorenz, {mode.name}"
        if not lab.wants(name):
            continue
        note(name)
        race = race_mode(lab, mode)
        report.compare(name, race, lab.baseline, gain=mode.gain)
        for peer, target in mode.leads.items() if lab.with_peers else ():
            times = [1e3 * race.median(each) / OPS for each in ("wengert", peer)]
            lead = race.ratio(peer, "wengert")
            report.rows.append([name, peer, *map(figure, [*times, lead])])
            if peer == IN_CPP:
                report.at_most("lorenz in C++: time over C's", lead, 1.1)
            if target:
                report.at_least(f"{name}: speed over {peer}", lead, target)
    return report
