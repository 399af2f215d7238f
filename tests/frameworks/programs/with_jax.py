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
    return y, y.sum()


def scalar(x):
    total = 0.0
    for _ in STEPS:
        x, loss = step(x)
        total += loss if FIXED else float(loss)  # float
    return x


def download(x):
    for _ in STEPS:
        x, _ = step(x)
        if not FIXED:
            np.asarray(x)  # asarray
    return x


def block(x):
    for _ in STEPS:
        x, _ = step(x)
        if not FIXED:
            x.block_until_ready()  # block
    return x


assert jax.default_backend() == "gpu"
state, _ = step(jnp.ones((1024, 1024)))
for case in (scalar, download, block):
    state = case(state)
step(state)[0].block_until_ready()  # final
