"""Writes cart-pole's sparse Jacobian or Hessian as CasADi's generated C, from one mapped step."""

import sys
from pathlib import Path
from typing import Any

import casadi

INTERVALS, DURATION = 2000, 2.0


def slopes(s: Any, u: Any) -> Any:
    sine, cosine = casadi.sin(s[2]), casadi.cos(s[2])
    push = (u + sine * (0.15 * s[3] ** 2 - 0.3 * 9.81 * cosine)) / (1 + 0.3 * sine**2)
    return casadi.vertcat(s[1], push, s[3], 2 * (9.81 * sine - push * cosine))


def runge_kutta() -> Any:
    s, u, h = casadi.SX.sym("s", 4), casadi.SX.sym("u"), DURATION / INTERVALS
    k = [slopes(s, u)]
    for ahead in (h / 2, h / 2, h):
        k.append(slopes(s + ahead * k[-1], u))
    end = s + h / 6 * (k[0] + 2 * k[1] + 2 * k[2] + k[3])
    return casadi.Function("step", [s, u], [end], {"cse": True, "der_options": {"cse": True}})


def main() -> None:
    which, path = sys.argv[1], Path(sys.argv[2])
    z, weights = casadi.MX.sym("z", 5 * INTERVALS + 4), casadi.MX.sym("weights", 4 * INTERVALS)
    states, u = casadi.reshape(z[:-INTERVALS], INTERVALS + 1, 4).T, z[-INTERVALS:]
    gaps = casadi.vec((runge_kutta().map(INTERVALS)(states[:, :-1], u.T) - states[:, 1:]).T)
    if which == "jacobian":
        matrix = casadi.jacobian(gaps, z)
    else:
        lagrangian = DURATION / INTERVALS * casadi.sumsqr(u) + casadi.dot(weights, gaps)
        matrix = casadi.tril(casadi.hessian(lagrangian, z)[0])
    code = casadi.CodeGenerator(path.name)
    code.add(casadi.Function("generated", [z, weights], [matrix]))
    code.generate(f"{path.parent}/")


if __name__ == "__main__":
    main()
