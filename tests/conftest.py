import matplotlib
from hypothesis import settings

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.register_profile("thorough", database=None, deadline=None, max_examples=20_000)
settings.load_profile("seeded")
