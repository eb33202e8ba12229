"""Where every random number comes from."""

import hashlib

import numpy as np


def generator(seed: int, subject: int, purpose: str) -> np.random.Generator:
    """The random numbers of one subject for one purpose. They depend on nothing else.

    So the wording of a purpose, and the name of any phase, set or weight in it, is part of the results.
    """
    entropy = hashlib.sha256(f"{seed} {subject} {purpose}".encode()).digest()
    return np.random.Generator(np.random.PCG64(np.frombuffer(entropy, "<u4", 4)))
