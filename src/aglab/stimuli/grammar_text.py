"""How a grammar is written, and reading that as rules. A finite-state grammar is read as a right-linear one."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, model_validator

from aglab import limits
from aglab.common.settings import Settings
from aglab.errors import InputError, at_most, listing, unknown, within
from aglab.spreadsheets.cells import label, number, whole
from aglab.spreadsheets.rows import is_table, read_lines, read_rows

Symbol = str | tuple[str]  # a token, or a 1-tuple naming a rule or state
_Lines = Annotated[list[str], Field(min_length=1, max_length=limits.GRAMMAR_RULES)]
_CHANCE = re.compile(r"\[([0-9]{1,12}\.?[0-9]{0,18}|\.[0-9]{1,18})\]")
_ARROW = re.compile(r"-+>|→|⟶|::=|=>|⇒")
# A quoted token (with a backslash before a quote inside it), a bar, or any other word.
_WORD = re.compile(r"""(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|‘[^’]*’|“[^”]*”)(?=[\s|]|$)|\||[^\s|]+""")
_QUOTES = ("''", '""', "‘’", "“”")
_COLUMNS = (  # the headers that a table of transitions may have
    "from,state,source,from state,from_state",
    "token,letter,symbol,label,output,emit,word,syllable",
    "to,next,target,next state,next_state,to state,to_state",
    "p,prob,probability,weight",
)
_OTHER_NOTATION = re.compile(r"//|%|/|\d*\.\d+|Ø|eps|EPS|NULL|nil|.+[,;]")  # for a comment, a bar, a chance or nothing
_NOTHING = ("ε", "ϵ", "𝜀", "λ", "Λ", "∅", "epsilon", "<epsilon>", "<eps>", "<empty>", *_QUOTES)
_SHORTHAND = re.compile(r"[(\[{].*\w.*|.*\w.*[)\]}*+?]")


class GrammarSettings(Settings):
    """A finite-state grammar (`transitions`), a context-free one (`rules`), or a `file` that holds either."""

    transitions: _Lines | None = None
    """Lines of `state token next-state`, each with an optional `[probability]`."""
    rules: _Lines | None = None
    """Lines such as `S -> a S b [0.4] | a b [0.6]`. Symbols that are quoted or have no rule are tokens."""
    file: str | None = None
    """A text file of such lines, or a table of transitions, relative to the experiment file."""
    charset: str = "utf-8-sig"
    """The text file's character set."""
    start: str | None = None
    """The first state or symbol. Default: that of the first line."""
    end: str | list[str] = "end"
    """The state or states in which a string may end."""
    depth: Annotated[int, Field(ge=1, le=limits.GRAMMAR_DEPTH, strict=True)] | None = None
    """How often a symbol may occur along one branch: `S -> a S b | a b` at depth 3 stops at three pairs."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if [self.transitions, self.rules, self.file].count(None) != 2:
            raise InputError("a grammar has either 'transitions', 'rules' or a 'file'. Give one of them.")
        if self.rules:
            self.forbid("end", where="in a grammar of rules")
        if self.file is None:
            self.forbid("charset", where="without 'file'")
        return self

    @property
    def ends(self) -> list[str]:
        return [self.end] if isinstance(self.end, str) else self.end


class Rule(NamedTuple):
    head: Symbol
    body: tuple[Symbol, ...]
    chance: float  # relative to the head's other rules


class _Written(NamedTuple):
    """An alternative or a transition, with its words as they stand."""

    head: str
    words: list[str]
    chance: float | None


def read_grammar_file(settings: GrammarSettings, path: Path) -> dict[str, Any]:
    """The `rules` or the `transitions` that stand for the file."""
    with within(path):
        if is_table(path):
            return {"transitions": _from_table(path, settings.charset)}
        lines = [row.cells[0] for row in read_lines(path, settings.charset)]
        at_most(len(lines), limits.GRAMMAR_RULES, "lines", "Use fewer rules.")
        first = next((line for line in lines if not line.startswith("#")), "")
        return {"rules" if _ARROW.search(first) else "transitions": lines}


def _from_table(path: Path, charset: str) -> list[str]:
    """Columns of a state, a token, the next state and perhaps a probability: by their headers, or in that order."""
    rows = [row for row in read_rows(path, None, charset) if len(row.cells) > 1]  # without a title
    if not rows:
        raise InputError("found no table. Give it columns for the state, the token and the next state.")
    header = [label(cell) for cell in rows[0].cells]
    found = [next((i for i, name in enumerate(header) if name in names.split(",")), None) for names in _COLUMNS]
    if None not in found[:3]:
        rows = rows[1:]
        columns = [i for i in found if i is not None]
    elif rows[1:] and {cell for row in rows[1:] for cell in row.cells}.isdisjoint(rows[0].cells):
        raise InputError(f"line {rows[0].line} looks like a header. Call the columns from, token, to and probability.")
    else:
        columns = list(range(max(len(row.cells) for row in rows)))
    lines = []
    for row in rows:
        words = [whole(row.cell(i)) for i in columns[:3]]
        chances = [f"[{number(cell.strip('[]'), row.line):.18f}]" for cell in map(row.cell, columns[3:]) if cell]
        lines.append(" ".join(words + chances))
    return lines


def read_rules(settings: GrammarSettings) -> tuple[list[Rule], bool]:
    """The rules, and whether the alternatives of some state or symbol were given different probabilities."""
    lines = [line.strip() for line in settings.rules or settings.transitions or []]
    lines = [line for line in lines if line and not line.startswith("#")]
    if settings.rules and lines:  # a backslash at its end joins a line with the next
        lines = re.sub(r"\s\\\n", " ", "\n".join(lines)).split("\n")
    if not lines:
        raise InputError("the grammar has only comments. Add its rules.")
    written = _alternatives(lines) if settings.rules else list(map(_transition, lines))
    chances: dict[str, set[float | None]] = defaultdict(set)
    for each in written:
        chances[each.head].add(each.chance)
    if mixed := sorted(head for head, given in chances.items() if None in given and len(given) > 1):
        raise InputError(f"only some alternatives of {listing(mixed)} have a probability. Give all one, or none.")
    rules = _context_free(written) if settings.rules else _right_linear(written, settings.ends)
    return rules, any(len(given) > 1 for given in chances.values())


def refuse_unreachable(settings: GrammarSettings) -> None:
    """A rule that nothing leads to is most often the sign of a misspelt symbol, which would become a token."""
    rules, _ = read_rules(settings)
    below: dict[Symbol, set[Symbol]] = defaultdict(set)
    for head, body, _ in rules:
        below[head].update(body)
    heads = [head[0] for head in below]
    if settings.start is not None and settings.start not in heads:
        raise unknown("start", settings.start, heads)
    reached: set[Symbol] = set()
    pending: list[Symbol] = [rules[0].head, (settings.start or heads[0],)]  # `start` may pick out a part
    while pending:
        if (symbol := pending.pop()) not in reached:
            reached.add(symbol)
            pending += below.get(symbol, ())
    if unused := [head for head in heads if (head,) not in reached]:
        alike = [each for each in reached if isinstance(each, str) and each.lower() == unused[0].lower()]
        hint = f"Is the token '{alike[0]}' meant to be it?" if alike else "Is a symbol misspelt?"
        raise InputError(
            f"the rule for {listing(unused)} is unreachable: it is never reached from {settings.start or heads[0]}. "
            f"{hint} Otherwise remove the rule, or set 'start'."
        )


def _is_quoted(word: str) -> bool:
    return len(word) > 1 and word[0] + word[-1] in _QUOTES


def _token(word: str) -> str:
    return re.sub(r"\\(['\"\\])", r"\1", word[1:-1]) if _is_quoted(word) else word


def _with_chance(head: str, words: list[str]) -> _Written:
    if not words or not words[-1].startswith("["):
        return _Written(head, words, None)
    match = _CHANCE.fullmatch(words[-1])
    if not match or not float(match[1]):
        raise InputError(
            f"'{words[-1][:30]}' is no probability. Write a number above zero, such as [0.25]. If it is a token, "
            "put it in quotes."
        )
    return _Written(head, words[:-1], float(match[1]))


def _transition(line: str) -> _Written:
    words = line.split()
    comment = next((i for i, word in enumerate(words) if i > 2 and word.startswith("#")), len(words))
    written = _with_chance(words[0], words[1:comment])
    if len(written.words) != 2:
        raise InputError(f"cannot read '{line[:60]}'. Write a state, a token and the next state: \"0 T 1\".")
    return written


def _right_linear(written: list[_Written], ends: list[str]) -> list[Rule]:
    sources = {each.head for each in written}
    rules = []
    for source, (word, target), chance in written:
        spoken: tuple[Symbol, ...] = () if word in _NOTHING else (_token(word),)
        bodies = [spoken] if target in ends else []
        if target in sources or target not in ends:
            bodies.append((*spoken, (target,)))
        rules += [Rule((source,), body, (chance or 1.0) / len(bodies)) for body in bodies]
    return rules


def _alternatives(lines: list[str]) -> list[_Written]:
    """A line that starts with a bar goes on with the rule above it."""
    written: list[_Written] = []
    comments = {}
    for line in lines:
        head, *right = [written[-1].head, line[1:]] if written and line[0] == "|" else _ARROW.split(line, 1)
        if not right or len(head.split()) != 1:
            raise InputError(f"cannot read '{line[:60]}'. Write rules such as \"S -> a S b | a b\".")
        options: list[list[str]] = [[]]
        words = _WORD.findall(right[0])
        for place, word in enumerate(words):
            if word.startswith("#"):
                comments[line] = [word[1:], *words[place + 1 :]]
                break
            if word == "|":
                options.append([])
            else:
                options[-1].append(word)
        written += [_with_chance(head.strip(), option) for option in options]
    known = {"", "|", "#"} | {word for each in written for word in [each.head, *each.words]}
    for line, words in comments.items():
        if all(word in known or _CHANCE.fullmatch(word) for word in words):
            raise InputError(
                f"in '{line[:60]}', # may start a comment or be a token. Write the token as '#', in quotes."
            )
    return written


def _context_free(written: list[_Written]) -> list[Rule]:
    heads = {each.head for each in written}
    words = {word for each in written for word in each.words} - heads - set(_NOTHING)
    quoted = {_token(word) for word in words if _is_quoted(word)}
    all_are_quoted = any(token.isalnum() for token in quoted - heads - set(_NOTHING))
    unspaced = all(len(each.words) <= 1 for each in written)
    gaps = [word for each in written for word in each.words[1::2]]
    if set(gaps) == {"+"}:  # between all symbols, as in S -> NP + VP
        raise InputError("'+' may join symbols or be a token. Put only spaces between symbols, or write '+' in quotes.")
    for word in sorted(word for word in words if not _is_quoted(word)):
        if _OTHER_NOTATION.fullmatch(word):
            raise InputError(
                f"'{word}' seems to be of another notation. Write | between alternatives, # before a comment, [0.3] "
                "for a probability and ε for nothing. If it is a token, put it in quotes."
            )
        if unspaced and any(head in word for head in heads if head.isupper()) and not word.istitle():
            raise InputError(
                f"'{word[:40]}' is one symbol. Put spaces between symbols, as in a S b, or quote the token."
            )
        if word[0] + word[-1] == "<>" and all(head[0] == "<" for head in heads):
            raise InputError(f"'{word[:40]}' has no rule. Give it one, or put it in quotes if it is a token.")
        if _SHORTHAND.fullmatch(word):
            raise InputError(
                f"'{word[:40]}' looks like an optional or repeated part, for which there is no shorthand. Give it a "
                'rule with an empty alternative, such as "Maybe -> zu | ε". If it is a token, put it in quotes.'
            )
        if all_are_quoted and word.isalnum():
            raise InputError(f"'{word[:40]}' has no rule, and unlike other tokens no quotes. Give it one or the other.")
    rules = []
    for head, words_of_one, chance in written:
        kept = [word for word in words_of_one if word in heads or word not in _NOTHING]
        body = tuple((word,) if word in heads else _token(word) for word in kept)
        rules.append(Rule((head,), body, chance or 1.0))
    return rules
