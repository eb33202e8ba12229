"""Write docs/reference.md from the schema: python tools/write_reference.py"""

import json
from pathlib import Path
from typing import Any

from aglab import limits
from aglab.common.settings import Settings
from aglab.encodings.kinds import Encoding
from aglab.experiment import questions
from aglab.experiment.phases import Criterion, Phase
from aglab.experiment.procedure import Procedure
from aglab.learners import registry
from aglab.stimuli.grammars import GrammarSettings
from aglab.stimuli.novelty import Novelty
from aglab.stimuli.sources import NovelClass, StimulusSet

PATH = Path(__file__).parent.parent / "docs" / "reference.md"
HEAD = """# Reference: every key

Generated from the schema by `python tools/write_reference.py`. [Experiments](experiments.md) and
[Stimuli](stimuli.md) explain how the keys work together.

## Top level

| Key | Default | Meaning |
|---|---|---|
| `subjects` | `16` | Networks in each condition and setting. |
| `learner` | `{ kind = "srn" }` | A `kind`, or `module:Class`, and its settings. |
| `conditions` | | Named tables of changes. |
| `sweep` | | Settings with lists of values, or named factors; every combination is run. |
| `alternatives` | | Written like `sweep`, and run only by `aglab robustness`. |
| `extends` | | A file, or a list of files, whose keys this one starts from. |"""
TABLES: dict[str, type[Settings]] = {
    "`encoding`": Encoding,
    "`classes.NAME`, when not a list": NovelClass,
    "`grammars.NAME`": GrammarSettings,
    "`stimuli.NAME`": StimulusSet,
    "`phases`": Phase,
    "`phases.novelty`": Novelty,
    "`phases.until`": Criterion,
    "`contrasts`": questions.Contrast,
    "`audit`": questions.Audit,
    "`source`": questions.Source,
    "`findings`": questions.Finding,
    "`findings.effect` and `findings.exceeds`": questions.Effect,
}


def choices(schema: dict[str, Any]) -> list[Any]:
    return schema.get("enum", []) + [value for option in schema.get("anyOf", []) for value in choices(option)]


def rows(model: type[Settings]) -> list[str]:
    lines, schemas = [], model.model_json_schema()["properties"]
    for name, field in model.model_fields.items():
        inherited = (vars(base).get("__pydantic_fields__", {}).get(name) for base in model.__mro__)
        meaning = " ".join(next(each.description for each in inherited if each and each.description).split())
        if any(str(value) not in meaning for value in choices(schemas[name])):
            meaning += f" Values: {', '.join(f'`{json.dumps(value)}`' for value in choices(schemas[name]))}."
        empty = field.default_factory or field.default in (None, [], {}, "")
        default = "required" if field.is_required() else "" if empty else f"`{json.dumps(field.default)}`"
        lines.append(f"| `{name}` | {default} | {meaning.replace('|', chr(92) + '|')} |")
    return lines


def text() -> str:
    lines = [HEAD, *rows(Procedure), *rows(questions.Questions)]
    learners = {f'`learner`, with `kind = "{kind}"`': registry.find(kind) for kind in registry.KINDS if kind != "gru"}
    for heading, model in (TABLES | learners).items():
        heading = heading.replace('"lstm"`', '"lstm"` or `"gru"`')
        lines += ["", f"## {heading}", "", "| Key | Default | Meaning |", "|---|---|---|", *rows(model)]
    lines += ["", "## Limits", "", "Past these, an experiment is refused before any work starts.", ""]
    lines += ["| What | At most |", "|---|--:|"]
    for line in Path(limits.__file__).read_text().splitlines():
        if " = " in line:
            lines.append(f"| {line.partition('# ')[2].capitalize()} | {getattr(limits, line.split()[0]):,} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PATH.write_text(text(), "utf-8")
