"""The problems of science/ in JAX, in float64."""

import sys
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.linalg import solve_triangular
from jax.scipy.sparse.linalg import cg

from .science_timing import answer, read_problem

Array = Any
TABLEAU = [
    [],
    [1 / 5],
    [3 / 40, 9 / 40],
    [44 / 45, -56 / 15, 32 / 9],
    [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729],
    [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656],
    [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
]
ERROR_WEIGHTS = [71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40]


def scalar_lstm(p: Array, data: Array, scan: Any) -> Array:
    weights, letters = p.reshape(-1, 14), data.reshape(-1, 14)

    def step(state: Array, letter: Array) -> Array:
        x, layers = letter * weights[32], []
        for layer, (h, old) in enumerate(state):
            w = weights[8 * layer : 8 * layer + 8]
            forget, out = jax.nn.sigmoid(x * w[0] + w[4]), jax.nn.sigmoid(x * w[2] + w[6])
            c = old * forget + jax.nn.sigmoid(h * w[1] + w[5]) * jnp.tanh(h * w[3] + w[7])
            x = out * jnp.tanh(c)
            layers.append((x, c))
        return layers, x

    outputs = scan(step, [(jnp.zeros(14), jnp.zeros(14))] * 4, letters[:-1])[1]
    scores = outputs * weights[33] + weights[34]
    return (letters[1:] * (jnp.log(jnp.exp(scores).sum(1, keepdims=True) + 2) - scores)).mean()


def heston(p: Array, data: Array, scan: Any) -> Array:
    spot, variance, rate, kappa, theta, xi, rho = p
    draws = data.reshape(2, 50, -1)

    def step(state: Array, z: Array) -> Array:
        v = jnp.maximum(state[1], 1e-8)
        spread, shock = jnp.sqrt(v * 0.02), rho * z[0] + jnp.sqrt(1 - rho**2) * z[1]
        price = state[0] + (rate - 0.5 * v) * 0.02 + spread * z[0]
        return (price, state[1] + kappa * 0.02 * (theta - v) + xi * spread * shock), None

    ones = jnp.ones(draws.shape[2])
    prices = scan(step, (jnp.log(spot) * ones, variance * ones), (draws[0], draws[1]))[0][0]
    return (jnp.exp(-rate) * jax.nn.relu(jnp.exp(prices) - 100)).mean()


def solve(p: Array) -> Array:
    """A while loop has no reverse mode, and four parameters suit the forward mode."""

    def try_a_step(state: Array) -> Array:
        start, time, h = state
        h = jnp.minimum(h, 10 - time)
        slopes: list[Array] = []
        for row in TABLEAU:
            u = [start[k] + h * sum(a * s[k] for a, s in zip(row, slopes) if a) for k in (0, 1)]
            slopes.append((u[0] * (p[0] - p[1] * u[1]), u[1] * (p[3] * u[0] - p[2])))
        errors = [abs(sum(a * s[k] for a, s in zip(ERROR_WEIGHTS, slopes) if a)) for k in (0, 1)]
        error = lax.stop_gradient(h * jnp.maximum(*errors) / 1e-8)
        kept = [jnp.where(error <= 1, new, old) for new, old in zip(u, start)]
        return kept, time + (error <= 1) * h, h * jnp.clip(0.9 * error**-0.2, 0.2, 5)

    end = lax.while_loop(lambda state: state[1] <= 10 - 1e-12, try_a_step, ([1.0, 1.0], 0.0, 0.01))
    return sum(end[0]), sum(end[0])


def adaptive(p: Array, one_by_one: bool) -> Array:
    each, rows = jax.jacfwd(solve, has_aux=True), p.reshape(-1, 4)
    gradients, losses = lax.map(each, rows) if one_by_one else jax.vmap(each)(rows)
    return losses.sum(), gradients.ravel()


def biquad(p: Array, data: Array, scan: Any) -> Array:
    sound, target = data.reshape(2, -1)
    b0, b1, b2, a1, a2 = p

    def step(state: Array, x: Array) -> Array:
        y = b0 * x + state[0]
        return (b1 * x + state[1] - a1 * y, b2 * x - a2 * y), y

    return ((scan(step, (0.0, 0.0), sound)[1] - target) ** 2).mean()


def mixture(p: Array, data: Array, _: Any) -> Array:
    weights, means, matrices = p[:25], p[25:275].reshape(25, 1, 10), p[275:].reshape(25, 10, 10)
    scores = weights[:, None] - 0.5 * (((data.reshape(-1, 10) - means) @ matrices) ** 2).sum(2)
    return jax.nn.logsumexp(scores, 0).mean() - jax.nn.logsumexp(weights)


def logsumexp(x: Array, _data: Array, _scan: Any) -> Array:
    top = x.max()
    return top + jnp.log(jnp.exp(x - top).sum())


def rk4(start: Array, _: Array, scan: Any) -> Array:
    def slope(x: Array) -> Array:
        return x - x * x**2 + 0.1 * (jnp.roll(x, 1) - x)

    def step(x: Array, _: None) -> Array:
        k1 = slope(x)
        k2 = slope(x + 0.005 * k1)
        k3 = slope(x + 0.005 * k2)
        return x + 0.01 / 6 * (k1 + slope(x + 0.01 * k3) + 2 * (k2 + k3)), None

    return (scan(step, start, None, length=100)[0] ** 2).sum()


def gp(p: Array, data: Array, _: Any) -> Array:
    (x, y), (length, signal, noise) = data.reshape(2, -1), jnp.exp(p)
    covariance = signal * jnp.exp(-0.5 / length**2 * (x[:, None] - x) ** 2) + noise * jnp.eye(
        x.size
    )
    factor = lax.linalg.cholesky(covariance, symmetrize_input=False)
    return (0.5 * solve_triangular(factor, y, lower=True) ** 2 + jnp.log(factor.diagonal())).sum()


def springs(p: Array, data: Array, scan: Any) -> Array:
    down, across = (0.01 * p).reshape(2, -1)

    def stiffened(u: Array) -> Array:
        first = down.reshape(33, 32) * jnp.diff(jnp.pad(u, ((1, 1), (0, 0))), axis=0)
        second = across.reshape(32, 33) * jnp.diff(jnp.pad(u, ((0, 0), (1, 1))), axis=1)
        return u - jnp.diff(first, axis=0) - jnp.diff(second, axis=1)

    def step(state: Array, _: None) -> Array:
        return (cg(stiffened, 2 * state[0] - state[1], tol=1e-10)[0], state[0]), None

    start = data.reshape(32, 32)
    return (scan(step, (start, start), None, length=10)[0][0] ** 2).sum()


def loss_and_gradient(name: str, setting: str) -> Callable[[Array, Array], Array]:
    """The setting "other" recomputes a loop's body in its gradient, or solves one ODE at a time."""
    if name == "adaptive":
        return lambda p, _: adaptive(p, setting == "other")

    def scan(step: Any, *rest: Any, **named: Any) -> Array:
        body = jax.checkpoint(step, prevent_cse=False) if setting == "other" else step
        return lax.scan(body, *rest, **named)

    losses = scalar_lstm, heston, biquad, mixture, logsumexp, rk4, gp, springs
    loss = next(each for each in losses if each.__name__ == name.replace("-", "_"))
    return lambda p, data: jax.value_and_grad(loss)(p, data, scan)


def main() -> None:
    name, setting, path = sys.argv[1:]
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    inputs = [jnp.asarray(part) for part in read_problem(path)]
    compiled = jax.jit(loss_and_gradient(name, setting)).lower(*inputs).compile()
    answer(lambda: jax.block_until_ready(compiled(*inputs)))


if __name__ == "__main__":
    main()
