"""The sparse derivatives of `cart-pole`, on one core, beside CasADi's generated C."""

from ..lab import Lab
from ..programs import Program, note
from ..race import interleave, qualify
from ..report import Report, figure

SECONDS = 0.3
PLAN, NATIVE, PEER = "Plan", "Native plan", "CasADi's C"


def sparse(lab: Lab) -> Report:
    """the sparse Jacobian and Hessian of an optimal control problem, beside CasADi"""
    leads = [f"{ours} over CasADi" for ours in (PLAN, NATIVE)]
    costs = ["Sweeps", "Recording and compiling, s", "Peak MB"]
    report = Report(["Microseconds", PLAN, NATIVE, PEER, *leads, *costs])
    for matrix, flags in {"jacobian": [], "hessian": ["--hessian"]}.items():
        name = f"cart-pole, {matrix.capitalize()}"
        if not lab.wants(name):
            continue
        note(name)
        contenders = {
            PLAN: [Program([lab.build.sparse, *flags], 1)],
            NATIVE: [Program([lab.build.sparse, *flags, "--native"], 1)],
            PEER: lab.casadi(matrix, "cart_pole_casadi.c", "casadi_cart_pole", matrix),
        }
        race = interleave(qualify(contenders, SECONDS, {"checksum": 1e-10}), lab.rounds, SECONDS)
        ratios = [race.ratio(PEER, ours) for ours in (PLAN, NATIVE)]
        figures = [figure(each) for each in [*map(race.median, contenders), *ratios]]
        seconds, peak = race.median(PLAN, "compile-seconds"), race.median(PLAN, "peak-megabytes")
        sweeps = f"{race.median(PLAN, 'sweeps'):.0f}"
        report.rows.append([name, *figures, sweeps, figure(seconds), figure(peak)])
        ours = PLAN if ratios[0] >= 1 else NATIVE
        report.at_least(f"{name}, {ours.lower()}: speed over CasADi", race.ratio(PEER, ours), 1)
        report.at_most(f"{name}: peak memory", race.median(ours, "peak-megabytes"), 200, " MB")
    return report
