"""Loops, batches and array programs in float64, on one core, beside JAX, Adept and PyTorch."""

from contextlib import ExitStack, closing

from ..lab import Lab
from ..programs import Program, Server, note
from ..race import Race, Runner, interleave, qualify
from ..report import Report, figure

SECONDS = 0.4
TOLERANCES = {"loss": 1e-8, "gradient": 1e-6}
LOOPS = "scalar-lstm", "heston", "adaptive", "biquad"
ARRAYS = "mixture", "logsumexp", "rk4", "gp", "springs"
LEADS = {"gp": 1.2}
PLAN, NATIVE = "Plan", "Native plan"


def race_problem(lab: Lab, name: str) -> Race:
    dump = lab.scratch / "problem"
    lab.install("jax", "numpy")
    Program([lab.build.science, name, "--dump", dump, "--seconds"], 1)(0)
    contenders: dict[str, list[Runner]] = {
        PLAN: [Program([lab.build.science, name, "--seconds"], 1)],
        NATIVE: [Program([lab.build.science, name, "--native", "--seconds"], 1)],
    }
    if name in LOOPS:
        contenders["Adept"] = [Program([lab.adept(), name, dump], 1)]
    with ExitStack() as stack:
        settings = ["usual"] if name in {"mixture", "logsumexp", "gp"} else ["usual", "other"]
        servers = [Server(lab.python_peer("jax_science", 1, name, each, dump)) for each in settings]
        contenders["JAX"] = [stack.enter_context(closing(each)).ask for each in servers]
        if name == "gp":
            lab.install("torch")
            server = Server(lab.python_peer("torch_gp", 1, dump))
            contenders["PyTorch"] = [stack.enter_context(closing(server)).ask]
        for runner in contenders["JAX"] + contenders.get("PyTorch", []):
            runner(0)  # waits until it has compiled
        return interleave(qualify(contenders, SECONDS, TOLERANCES), lab.rounds, SECONDS)


def judge(report: Report, name: str, race: Race, ours: str) -> None:
    for peer in set(race.readings) - {PLAN, NATIVE}:
        lead = race.ratio(peer, ours)
        report.at_least(f"{name}, {ours.lower()}: speed over {peer}", lead, LEADS.get(name, 1))
    if name in LOOPS:
        report.at_most(f"{name}: compiling", race.median(ours, "compile-seconds"), 1, " s")
        report.at_most(f"{name}: compiling", race.median(ours, "compile-megabytes"), 100, " MB")


def science(lab: Lab) -> Report:
    """the gradients of simulations, solvers and filters, beside JAX, Adept and PyTorch"""
    contenders = PLAN, NATIVE, "JAX", "Adept", "PyTorch"
    leads = [f"{ours} over the fastest peer" for ours in (PLAN, NATIVE)]
    report = Report(["Milliseconds", *contenders, *leads, "Compiling natively, s"])
    for name in filter(lab.wants, LOOPS + ARRAYS):
        note(name)
        race = race_problem(lab, name)
        peers = set(race.readings) - {PLAN, NATIVE}
        times = [
            figure(race.median(each) / 1e3) if each in race.readings else "" for each in contenders
        ]
        ratios = [min(race.ratio(peer, ours) for peer in peers) for ours in (PLAN, NATIVE)]
        compiling = race.median(NATIVE, "compile-seconds")
        report.rows.append([name, *times, *map(figure, [*ratios, compiling])])
        judge(report, name, race, PLAN if name in ARRAYS or ratios[0] >= 1 else NATIVE)
    return report
