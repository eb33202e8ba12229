"""Write docs/reference.md from the schema: python tools/write_reference.py"""

import json
from pathlib import Path
from typing import Any

from aglab import limits
from aglab.common.settings import Settings
from aglab.encodings.kinds import KINDS, Encoding
from aglab.experiment import designs, fits, means, questions
from aglab.experiment.experiment import Outline
from aglab.experiment.phases import Criterion, Phase, Testing, Training
from aglab.experiment.procedure import ExtraMeasures, Procedure
from aglab.learners import registry
from aglab.stimuli.classes import NovelClass
from aglab.stimuli.grammar_text import GrammarSettings
from aglab.stimuli.novelty import Novelty
from aglab.stimuli.sources import SOURCES
from aglab.stimuli.sources.base import Source
from aglab.studies.study import About

PATH = Path(__file__).parent.parent / "docs" / "reference.md"
HEAD = """# Reference: every key

Generated from the schema by `python tools/write_reference.py`. [Experiments](experiments.md) and
[Stimuli](stimuli.md) explain how the keys work together.

## Top level

| Key | Default | Meaning |
|---|---|---|"""
TABLES: dict[str, type[Settings]] = {
    "`measures`": ExtraMeasures,
    "`encoding`": Encoding,
    **{f'`encoding`, with `kind = "{kind}"`': model for kind, model in KINDS.items()},
    "`classes.NAME`, when not a list": NovelClass,
    "`grammars.NAME`": GrammarSettings,
    "`stimuli.NAME`": Source,
    **{f"`stimuli.NAME`, with `{key}`": model for key, model in SOURCES.items()},
    "`phases`": Phase,
    "`phases`, with `test`": Testing,
    "`phases`, with `train`": Training,
    "`phases.novelty`": Novelty,
    "`phases.until`": Criterion,
    "`contrasts`": questions.Contrast,
    "`audit`": questions.Audit,
    "`design`": designs.Designing,
    "`data`": fits.Data,
    "`data.exposure`": fits.Heard,
    "`fit`": fits.Fitting,
    "`power`": fits.Power,
    "`source`": questions.Provenance,
    "`findings`": questions.Finding,
    "`findings.effect` and `findings.exceeds`": questions.Effect,
    "`human`": means.Human,
    "`human.means`": means.Mean,
    "A study's `about.toml`": About,
}


def choices(schema: dict[str, Any]) -> list[Any]:
    return schema.get("enum", []) + [value for option in schema.get("anyOf", []) for value in choices(option)]


def rows(model: type[Settings]) -> list[str]:
    """Without the keys that stand under the model's base."""
    lines = []
    schemas = model.model_json_schema()["properties"]
    shared = next((base.model_fields for base in (Encoding, Source, Phase) if base in model.__mro__[1:]), {})
    for name, field in model.model_fields.items():
        if name in shared:
            continue
        inherited = (vars(base).get("__pydantic_fields__", {}).get(name) for base in model.__mro__)
        meaning = " ".join(next(each.description for each in inherited if each and each.description).split())
        if any(str(value) not in meaning for value in choices(schemas[name])):
            meaning += f" Values: {', '.join(f'`{json.dumps(value)}`' for value in choices(schemas[name]))}."
        empty = field.default_factory or field.default in (None, [], {}, "")
        default = "required" if field.is_required() else "" if empty else f"`{json.dumps(field.default)}`"
        lines.append(f"| `{name}` | {default} | {meaning.replace('|', chr(92) + '|')} |")
    return lines


def text() -> str:
    lines = [HEAD, *rows(Outline), *rows(Procedure), *rows(questions.Questions)]
    learners = {f'`learner`, with `kind = "{kind}"`': registry.find(kind) for kind in registry.KINDS if kind != "gru"}
    for heading, model in (TABLES | learners).items():
        heading = heading.replace('"lstm"`', '"lstm"` or `"gru"`')
        lines += ["", f"## {heading}", ""]
        if heading.startswith(("`encoding`, with", "`stimuli.NAME`, with")):
            lines += [(model.__doc__ or "").splitlines()[0], ""]
        lines += ["| Key | Default | Meaning |", "|---|---|---|", *rows(model)]
    lines += ["", "## Limits", "", "Past these, an experiment is refused before any work starts.", ""]
    lines += ["| What | At most |", "|---|--:|"]
    for line in Path(limits.__file__).read_text().splitlines():
        if " = " in line:
            lines.append(f"| {line.partition('# ')[2].capitalize()} | {getattr(limits, line.split()[0]):,} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PATH.write_text(text(), "utf-8")
