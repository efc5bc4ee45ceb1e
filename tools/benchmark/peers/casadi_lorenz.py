"""Writes `lorenz` as CasADi's generated C: a loop over one time step, and its reverse sweep."""

import sys
from pathlib import Path

import casadi

STATES, STEPS = 40, 2500


def main() -> None:
    path = Path(sys.argv[1])
    x = casadi.SX.sym("x", STATES)
    slopes = [(x[(i + 1) % STATES] - x[i - 2]) * x[i - 1] - x[i] + 8 for i in range(STATES)]
    step = casadi.Function("step", [x], [x + 0.001 * casadi.vertcat(*slopes)])
    start = casadi.MX.sym("start", STATES)
    loss = casadi.sumsqr(step.fold(STEPS)(start))
    code = casadi.CodeGenerator(path.name)
    code.add(casadi.Function("generated", [start], [loss, casadi.gradient(loss, start)]))
    code.generate(f"{path.parent}/")


if __name__ == "__main__":
    main()
