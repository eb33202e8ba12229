"""The claims of Willits (2013). Trials are counted to an activation of 0.9, with the censored at the cap."""

from itertools import pairwise

import polars as pl

from aglab import Evidence, Results, claim, difference, discrimination, mean_of, trials_to_criterion
from aglab.analysis.scores import last_checkpoint
from aglab.experiment.questions import FLOOR

CRITERION = 0.9
SPANS = [f"span {n}" for n in range(4)]
MIXTURES = ("all spans", "all but span 3")
RULES = ("ABA", "ABB")


def _trials(curves: pl.DataFrame, measure: str = "activation") -> pl.DataFrame:
    return trials_to_criterion(curves, CRITERION, measure)


def _text(trials: pl.DataFrame) -> str:
    censored = trials["censored"].sum()
    text = f"{mean_of(trials, 'trials'):.0f}"
    return f"{text} ({censored} censored)" if censored else text


def _learned(curves: pl.DataFrame, measure: str = "activation") -> bool:
    """Whether some condition's mean ends above 0.6. Knowing only which two tokens may come gives 0.5."""
    means = last_checkpoint(curves).group_by("condition", "set").agg(pl.col(measure).mean())
    return bool((means[measure] > 0.6).any())


@claim(
    "Longer spans are learned more slowly.",
    source="Study 1, Figure 2",
    paper="Networks took longer to learn as the distance grew.",
    quantity="Trials for span 3 minus span 0",
)
def longer_is_slower(distance: Results) -> Evidence:
    """Each span takes significantly more trials than the one before."""
    own = distance.curves.filter(pl.col("condition") == pl.col("set"))
    spans = [_trials(own.filter(condition=span)) for span in SPANS]
    parts = [difference(longer, shorter, "trials").positive for shorter, longer in pairwise(spans)]
    measured = f"Trials for spans 0 to 3: {', '.join(map(_text, spans))}."
    return Evidence(parts, measured, difference(spans[3], spans[0], "trials"), _learned(own))


def _on_span_3(distance: Results) -> pl.DataFrame:
    return distance.curves.filter(pl.col("condition").is_in(["span 3", *MIXTURES]), set="span 3")


@claim(
    "Training on all spans teaches span 3 sooner than training on span 3 alone.",
    source="Study 1, Figure 3",
    paper="On span-3 items the mixtures overtake span-3 training.",
    quantity="Trials saved by the mixture",
)
def mixed_spans_help(distance: Results) -> Evidence:
    """On span-3 items, the mixture of all spans takes significantly fewer trials than span-3 training. The mixture
    without span 3 is the subject of distance-invariance."""
    curves = _on_span_3(distance)
    alone, mixed, unseen = (_trials(curves.filter(condition=name)) for name in ("span 3", *MIXTURES))
    saving = difference(alone, mixed, "trials")
    measured = (
        f"Trials: span 3 alone {_text(alone)}, all spans {_text(mixed)}, all but span 3 {_text(unseen)}. "
        f"All spans saves {saving:.0f}."
    )
    return Evidence([saving.positive], measured, saving, _learned(curves))


@claim(
    "Training on mixed spans is slightly worse at first.",
    source="Study 1, Figure 3",
    paper="On span-3 items both mixtures trail span-3 training for 1,000 trials.",
    quantity="All spans minus span 3, early",
)
def mixed_spans_cost_early(distance: Results) -> Evidence:
    """On span-3 items, each mixture's activation is significantly lower over the first 1,000 trials."""
    curves = _on_span_3(distance)
    early = curves.filter(pl.col("step") <= 1000)
    gaps = [difference(early.filter(condition=m), early.filter(condition="span 3"), "activation") for m in MIXTURES]
    measured = f"Activation minus span 3's: all spans {gaps[0]:+.2f}, all but span 3 {gaps[1]:+.2f}."
    return Evidence([each.negative for each in gaps], measured, gaps[0], _learned(curves))


@claim(
    "A dependency that is learned at several distances transfers to one that was never trained.",
    source="Study 1, Figure 3",
    paper="Networks trained on spans 0 to 2 predict the correct B at span 3.",
    quantity="Activation at the unseen span",
)
def distance_invariance(distance: Results) -> Evidence:
    """At the end, on span-3 items, the correct B has significantly over half of the two Bs' activation, and
    significantly more activation than in networks that were trained on span 2 alone."""
    final = last_checkpoint(distance.curves.filter(set="span 3"))
    mixed = final.filter(condition="all but span 3")
    single = final.filter(pl.col("condition").str.starts_with("span 2"))
    activation = mean_of(mixed, "activation")
    gain = difference(mixed, single, "activation")
    over_half = difference(mixed, mixed.with_columns(share=0.5), "share")
    measured = (
        f"Share of the two Bs {mean_of(mixed, 'share'):.3f}. Activation {activation}, against "
        f"{mean_of(single, 'activation')} after span 2 alone."
    )
    trained = distance.curves.filter(pl.col("set") != "span 3", condition="all but span 3")
    return Evidence([over_half.positive, gain.positive], measured, activation, _learned(trained))


def _phase(rules: Results, condition: str, phase: str) -> pl.DataFrame:
    return _trials(rules.curves.filter(condition=condition, phase=phase))


def _first_learned(rules: Results) -> bool:
    return _learned(rules.curves.filter(phase="first"))


def _transfer(rules: Results, rule: str, other: str) -> Evidence:
    same, different = (_phase(rules, first, f"then {rule}") for first in (rule, other))
    saving = difference(different, same, "trials")
    measured = (
        f"New {rule} items take {_text(same)} trials after {rule} and {_text(different)} after {other}: "
        f"{saving:.0f} saved."
    )
    return Evidence([saving.positive], measured, saving, _first_learned(rules))


@claim(
    "New ABA items are learned faster after ABA than after ABB.",
    source="Study 2, Figure 5",
    paper="Learning is facilitated if the new items follow the first phase's rule.",
    quantity="Trials saved",
)
def transfer_aba(rules: Results) -> Evidence:
    """Significantly fewer trials after the same rule."""
    return _transfer(rules, "ABA", "ABB")


@claim(
    "New ABB items are learned faster after ABB than after ABA.",
    source="Study 2, Figure 5",
    paper="Learning is facilitated if the new items follow the first phase's rule.",
    quantity="Trials saved",
)
def transfer_abb(rules: Results) -> Evidence:
    """Significantly fewer trials after the same rule."""
    return _transfer(rules, "ABB", "ABA")


@claim(
    "To learn new items under the same rule, only the input weights need to adjust.",
    source="Study 2",
    paper="The recurrent and output weights hold the rule; all the network needs is to adjust its input weights.",
    quantity="Final activation with only input weights",
)
def input_weights_suffice(rules: Results) -> Evidence:
    """With the other weights frozen, the target's activation ends above 0.5, for each rule."""
    final = last_checkpoint(rules.curves.filter(phase="input only"))
    aba, abb = (mean_of(final.filter(condition=rule), "activation") for rule in RULES)
    measured = f"Final activation: ABA {aba:.3f}, ABB {abb:.3f}."
    if "new output" in rules.curves["phase"]:
        usual, recurrent, output = (
            _text(_phase(rules, "ABA", name)) for name in ("then ABA", "new recurrent", "new output")
        )
        measured += (
            f" With all weights free, ABA takes {usual} trials; with fresh recurrent weights "
            f"{recurrent}; with fresh output weights {output}."
        )
    return Evidence([aba.above(0.5), abb.above(0.5)], measured, mean_of(final, "activation"), _first_learned(rules))


@claim(
    "The same rule is a head start over no training at all.",
    source="a control for Study 2",
    paper="Not reported, but implied by 'facilitated learning'.",
    quantity="Trials saved for ABB",
)
def transfer_beats_untrained(rules: Results) -> Evidence:
    """For each rule, new items take significantly fewer trials than in an untrained network."""
    pairs = [(_phase(rules, rule, "from scratch"), _phase(rules, rule, f"then {rule}")) for rule in RULES]
    savings = [difference(untrained, trained, "trials") for untrained, trained in pairs]
    measured = " ".join(
        f"{r}: untrained {_text(p[0])} trials, {s:.0f} saved." for r, p, s in zip(RULES, pairs, savings)
    )
    return Evidence([each.positive for each in savings], measured, savings[1], _first_learned(rules))


@claim(
    "What transfers is the repetition itself.",
    source="a control for Study 2",
    paper="Not tested; the network is said to learn the abstract ABA rule.",
    quantity="Trials saved by repetition",
)
def transfer_needs_repetition(rules: Results) -> Evidence:
    """New ABA items take significantly fewer trials after ABA than after a first phase in which the first item
    decides the third but nothing repeats."""
    control, same = (_phase(rules, first, "then ABA") for first in ("no repetition", "ABA"))
    saving = difference(control, same, "trials")
    measured = f"{_text(same)} trials after ABA, {_text(control)} after no repetition: {saving:.0f} saved."
    return Evidence([saving.positive], measured, saving, _first_learned(rules))


@claim(
    "Without further learning, the rule does not reach new items.",
    source="Study 2",
    paper="A localist SRN trained as Marcus described cannot show transfer.",
    quantity="Discrimination after ABA",
)
def no_transfer_without_learning(rules: Results) -> Evidence:
    """After each rule, the whole interval of the discrimination index for new consistent items over new
    inconsistent ones lies within 0.01 of zero, where the benchmark counts an effect as absent."""
    trials = rules.trials.filter(phase="no learning")
    found = []
    for rule, other in (RULES, RULES[::-1]):
        index = discrimination(trials.filter(condition=rule), f"new {rule}", f"new {other}")
        found.append(mean_of(index, "discrimination"))
    measured = f"Discrimination: {found[0]:+.4f} after ABA, {found[1]:+.4f} after ABB."
    return Evidence([each.within(FLOOR) for each in found], measured, found[0], _first_learned(rules))


def _cues(categories: Results, measure: str) -> Evidence:
    trials = _trials(categories.curves, measure)
    same, different, inconsistent = (trials.filter(condition=name) for name in ("same", "different", "inconsistent"))
    parts = [difference(inconsistent, each, "trials").positive for each in (same, different)]
    measured = f"Trials: same {_text(same)}, different {_text(different)}, inconsistent {_text(inconsistent)}."
    saving = difference(inconsistent, pl.concat([same, different]), "trials")
    return Evidence(parts, measured, saving, _learned(categories.curves, measure))


@claim(
    "Consistent categories speed the learning of the dependent item.",
    source="Study 3, Figure 7",
    paper="Learning is facilitated in both consistent conditions, but not in the inconsistent one.",
    quantity="Trials saved by consistency",
)
def category_cues_item(categories: Results) -> Evidence:
    """The target item's activation reaches 0.9 significantly sooner in each consistent condition."""
    return _cues(categories, "activation")


@claim(
    "Consistent categories speed the learning of the dependent item's category.",
    source="Study 3",
    paper="The network has an easier time learning the category sequences.",
    quantity="Trials saved by consistency",
)
def category_cues_category(categories: Results) -> Evidence:
    """The total activation of the target's category reaches 0.9 significantly sooner in each consistent condition."""
    return _cues(categories, "class_activation")
