import os

import matplotlib
import numpy as np
import pytest
from hypothesis import settings

from aglab.kernels.simd import memory

# For PyTorch, and for the processes that tests start: idle threads would spin, and slow the tests beside them.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.register_profile("thorough", database=None, deadline=None, max_examples=20_000)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _unwritten_memory_is_nan():
    """Kernels read whole vectors, past what was written. If that reaches a result, the result is now NaN."""
    empty = memory.empty

    def filled(*shape, **options):
        array = empty(*shape, **options)
        array.reshape(-1).view(np.uint8).fill(255)
        return array

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(memory, "empty", filled)
        yield
