"""Time and peak memory of inputs at the edge of the stated limits: python benchmarks/limits.py"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

SECONDS, BYTES = 60, 4e9  # past either, a case is stopped
CLASS = f"classes.X = {[f'x{n}' for n in range(20)]}\n"
TWO = "stimuli.a.items = ['a b c', 'b c a']\n"
WORDS = [f"w{n} x" for n in range(10_000)]


def rule(text: str) -> str:
    return f"grammars.g.rules = ['{text}']\n"


CASES = {
    "ESN, stream of 5 million tokens": "learner.kind = 'esn'\nsubjects = 1\nstimuli.b.part_words = 'a'\n"
    "stimuli.a = { stream = ['a b c', 'd e f', 'g h i', 'j k l'], times = 416666 }",
    "ESN, 5,000 units": f"learner = {{ kind = 'esn', units = 5000 }}\nsubjects = 1\n{TWO}",
    "LSTM, 1,000 units": f"learner = {{ kind = 'lstm', units = 1000 }}\n{TWO}",
    "LSTM, 5,000 units": f"learner = {{ kind = 'lstm', units = 5000 }}\n{TWO}",
    "LSTM, batch of a million": f"learner = {{ kind = 'lstm', batch = 1000000 }}\n{TWO}",
    "100 items of up to 1,000 tokens": CLASS + "stimuli.a = { pattern = 'X{2,1000}', sample = 100 }",
    "All of 20 tokens, distinct": CLASS + "stimuli.a = { pattern = 'X{20}', distinct = true, sample = 5 }",
    "Ambiguous grammar": rule("S -> S S | a") + "stimuli.a = { grammar = 'g', length = [2, 16] }",
    "Grammar with too many strings": rule("S -> a S | b S | a") + "stimuli.a = { grammar = 'g', length = [2, 40] }",
    "Exploding grammar": rule("S -> S S [0.9] | a [0.1]")
    + "stimuli.a = { grammar = 'g', length = [2, 999], sample = 50 }",
    "Impossible foil": rule("S -> S S | a | b")
    + f"stimuli.a.items = ['{'a b ' * 50}']\nstimuli.b = {{ foils = 'a', grammar = 'g' }}",
    "Stream of 10,000 words, half of it one": f"stimuli.a = {{ stream = {WORDS}, times = {[49_995] + [5] * 9_999} }}",
}


def measure(text: str) -> str:
    tested = "b" if "stimuli.b" in text else "a"
    text += f"\nphases = [{{ name = 'train', train = 'a' }}, {{ name = 'test', test = '{tested}' }}]"
    with TemporaryDirectory() as folder:
        Path(folder, "e.toml").write_text(text if "subjects" in text else f"subjects = 2\n{text}")
        command, peak, start = [sys.executable, "-m", "aglab", "run", "e.toml"], 0, time.perf_counter()
        process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            if peak > BYTES or time.perf_counter() - start > SECONDS:
                process.kill()
            time.sleep(0.01)
        outcome = {0: "runs", 2: "refused"}.get(process.returncode, "stopped")
        return f"{outcome} | {time.perf_counter() - start:.1f} | {peak / 1e6:,.0f}"


if __name__ == "__main__":
    print("| Input | Outcome | Seconds | Peak MB |\n|---|---|--:|--:|")
    for title, text in CASES.items():
        print(f"| {title} | {measure(text)} |", flush=True)
