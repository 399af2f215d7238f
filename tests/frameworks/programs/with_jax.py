"""JAX's usual waits. With the argument `after`, each has its fix."""

import sys

import jax
import jax.numpy as jnp
import numpy as np

FIXED = sys.argv[1:] == ["after"]
STEPS = range(20)


@jax.jit
def step(x):
    y = jnp.sin(x) * 0.5 + 1
    return y, y[0, 0], y[:64]


def scalar(x):
    total = 0.0
    for _ in STEPS:
        x, loss, _ = step(x)
        total += loss if FIXED else float(loss)  # float
    return x


def download(x):
    for _ in STEPS:
        x, _, rows = step(x)
        if not FIXED:
            np.asarray(rows)  # asarray
    return x


def block(x):
    for _ in STEPS:
        x = step(x)[0]
        if not FIXED:
            x.block_until_ready()  # block
    return x


assert jax.default_backend() == "gpu"
# A step must outlast the time between two samples. Simulated kernels are told how long to take.
side = 1024 if "simulated" in jax.devices()[0].device_kind else 32768
state = step(jnp.ones((side, side)))[0]
for case in (scalar, download, block):
    state = case(state)
state = step(state)[0]
state.block_until_ready()  # final
