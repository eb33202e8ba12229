"""What reports say, and that each can be written again."""

import html
import re
from itertools import islice

import pytest
from helpers import small
from scipy import stats
from test_design import SEGMENTATION

import aglab
from aglab.learners.registry import KINDS
from aglab.report import methods
from aglab.report.style import looks

CONTRAST = {"contrasts": [{"sets": ["good", "bad"], "over": "subjects"}]}


def text_of(path):
    return html.unescape(re.sub(r"<[^>]*>", " ", path.read_text("utf-8")))


def test_a_contrast_in_words_is_scipys_t_test():
    results = aglab.run(small(**CONTRAST))
    means = results.trials.pivot("set", index="subject", values="error", aggregate_function="mean")
    test = stats.ttest_rel(means["good"], means["bad"])
    low, high = test.confidence_interval()
    (sentence,) = results.in_words()
    assert f"95% CI [{low:.3g}, {high:.3g}], t(3) = {test.statistic:.2f}" in sentence
    assert f"{means['good'].mean():.3g} for good and {means['bad'].mean():.3g} for bad" in sentence


def test_words_give_no_t_beside_another_p_and_tell_of_censoring(tmp_path):
    contrasts = [{"sets": ["good", "bad"], "measure": "choice"}, {"conditions": ["a", "b"], "measure": "trials"}]
    conditions = {"a": {}, "b": {"phases": {"train": {"epochs": 700}}}}
    changes = {"phases.train.until": {"above": 0.9999}, "stimuli.good.items": ["a x b", "c x d", "a x"], "subjects": 9}
    changes["stimuli.bad.items"] = ["a x d", "c x b", "a d"]
    results = aglab.run(small(**changes, contrasts=contrasts, conditions=conditions), tmp_path)
    rows = results.contrasts().to_dicts()
    raised = 0
    for row, sentence in zip(rows, results.in_words(), strict=True):
        if row["t"] is not None:
            is_of_t = row["p"] == pytest.approx(2 * stats.t.sf(abs(row["t"]), row["df"]))
            assert (", t(" in sentence) == is_of_t
            raised += not is_of_t
    assert raised
    assert "90 in a and 2,100 in b" in sentence
    assert "18 subjects never met the criterion" in sentence
    assert "each stopped once its activation on 'good' was at least 0.9999" in text_of(tmp_path / "report.html")


def test_a_page_states_defaults_units_and_scored_positions(tmp_path):
    changes = {"phases.test.score": "last", "sweep.learner.units": list(range(2, 12))}
    aglab.run(small(**CONTRAST, **changes), tmp_path)
    text = text_of(tmp_path / "report.html")
    for wanted in [
        "learning_rate = 0.05",
        "a start marker",
        "The seed was 1.",
        f"aglab {aglab.__version__} (Python",
        "Mean error on the last token of an item",
        "Phase 'train': mean error on all tokens of an item",
        "Only the first 8 of 10 cells are drawn",
    ]:
        assert wanted in text
    figure = (tmp_path / "figures" / "curves-1.svg").read_text()
    assert "Error (nats)" in figure
    assert "Trials heard" in figure


def test_a_cell_that_diverged_is_shown_as_such(tmp_path):
    changes = {"learner.output": "linear", "sweep.learner.learning_rate": [0.01, 1e6]}
    aglab.run(small(**changes), tmp_path)
    assert "no score" in (tmp_path / "figures" / "tests.svg").read_text()


def test_every_learner_has_a_description_and_no_colour_comes_twice():
    assert methods.LEARNERS.keys() == KINDS.keys()
    assert len({color for color, _, _ in islice(looks(), 100)}) == 100


def fitted(folder):
    aglab.design(SEGMENTATION, folder.parent / "design")
    return aglab.fit(folder.parent / "design" / "simulated.toml", folder)


MAKERS = {
    "audit": lambda folder: aglab.audit(small(), folder),
    "design": lambda folder: aglab.design(SEGMENTATION, folder),
    "fit": fitted,
    "power": lambda folder: aglab.power({"power": {"accuracy": 0.6, "spread": 0.1}}, folder),
    "inspect": lambda folder: aglab.inspect(aglab.train(small()), folder),
    "robustness": lambda folder: aglab.robustness(small(**CONTRAST, alternatives={"learner.units": [8, 4]}), folder),
    "benchmark": lambda folder: aglab.benchmark("ngram", folder, studies="gomez2002", quick=True, baselines=False),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_every_kind_of_report_is_written_again(kind, tmp_path):
    page = MAKERS[kind](tmp_path / "out").report
    before = page.read_text("utf-8")
    page.unlink()
    assert aglab.report_on(tmp_path / "out").read_text("utf-8") == before
    (tmp_path / "out" / ".report.zip").write_bytes(b"damaged")
    with pytest.raises(aglab.InputError, match="is damaged"):
        aglab.report_on(tmp_path / "out")
