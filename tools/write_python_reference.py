"""Write docs/python.md from the docstrings: python tools/write_python_reference.py"""

import inspect
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import aglab

PATH = Path(__file__).parent.parent / "docs" / "python.md"
HEAD = """# Python reference

Everything here is imported from `aglab`. Tables are Polars data frames, and `.to_pandas()` converts one. The page is
written from the docstrings by `python tools/write_python_reference.py`."""
GROUPS = {
    "Commands": "run design audit list_stimuli fit power robustness replicate benchmark train inspect init available",
    "Results": "load export report_on Results Outcome discrimination forced_choice trials_to_criterion",
    "Experiments and cohorts": "Experiment Cohort load_cohort",
    "Your own learners": "Learner OnlineLearner Task Lesson Items stack check_learner",
    "Your own studies": "claim Evidence Estimate mean_of difference learned",
    "Errors": "InputError RunError",
}
INTERNAL = {"owning", "as_planned", "numbered_contrasts", "located", "with_changes", "cell", "place", "under"}


def call(name: str, function: Any) -> str:
    """The signature without its types."""
    signature = inspect.signature(function)
    own = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    return f"{name}{signature.replace(parameters=own, return_annotation=signature.empty)}"


def described(docstring: str) -> str:
    """Arguments become a list."""
    text = re.sub(r"\n {8}", " ", inspect.cleandoc(docstring))
    text = re.sub(r"^ {4}(\**\w+): ", r"- `\1`: ", text, flags=re.MULTILINE)
    return re.sub(r"^(Returns|Example):\n +", r"\1: ", text.replace("Args:\n", ""), flags=re.MULTILINE)


def members(kind: type) -> list[str]:
    lines = []
    for name, member in vars(kind).items():
        is_value = isinstance(member, property | cached_property)
        is_public = not name.startswith(("_", "model_")) and name not in INTERNAL
        if is_public and (is_value or inspect.isroutine(member)) and member.__doc__:
            summary = " ".join(inspect.cleandoc(member.__doc__).split("\n\n")[0].split())
            lines.append(f"- `.{name if is_value else call(name, getattr(kind, name))}`: {summary}")
    return lines


def text() -> str:
    assert sorted(" ".join(GROUPS.values()).split()) == sorted(set(aglab.__all__) - {"__version__"})
    parts = [HEAD]
    for heading, names in GROUPS.items():
        parts.append(f"## {heading}")
        for name in names.split():
            thing = getattr(aglab, name)
            is_class = isinstance(thing, type)
            parts += [f"### `{name if is_class else call(name, thing)}`", described(thing.__doc__ or "")]
            parts += ["\n".join(members(thing))] if is_class else []
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PATH.write_text(text(), "utf-8")
