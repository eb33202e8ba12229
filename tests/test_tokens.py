"""From an item's text to its tokens."""

import pytest
from helpers import items
from hypothesis import given
from hypothesis import strategies as st

import aglab
from aglab.stimuli.letters import letters


@pytest.mark.parametrize(
    ("text", "split", "expected"),
    [
        ("[4,5,6]", ",", "4 5 6"),
        ("[ 4, 5, 6 ]", "spaces", "4 5 6"),
        ("[u'ba', u'po']", "spaces", "ba po"),
        ("['ba' 'po']", "spaces", "ba po"),
        ('["\\u0283a","snd\\/po.mp3"]', "spaces", "ʃa po"),
        ("('ba', 'po')", "spaces", "ba po"),
        ("['bapo', 'ki']", "syllables", "ba po ki"),
        ("[ a b ]", "spaces", "[ a b ]"),
        ("[a[b]]", "letters", "[ a [ b ] ]"),
        ("/fe˥ zu˩/", "spaces", "fe˥ zu˩"),
        ("[fe zu]", "spaces", "fe zu"),
        ("“ba po”", "spaces", "ba po"),
        ("'bapo.wav'", "syllables", "ba po"),
        ("a.wav b.WAV", "spaces", "a b"),
        ("a.png,b.jpeg", ",", "a b"),
        ("a.wav; _ b.wav", "spaces", "a _ b"),
        ("a.wav-b.wav", "-", "a b"),
        ("'a.wav' 'b.wav'", "spaces", "a b"),
        ("C:\\My sounds\\a.wav C:\\My sounds\\b.wav", "spaces", "a b"),
        ("my sounds/ba po.wav", "spaces", "ba po"),
        ("list-1/ba-po.wav", "-", "ba po"),
        ("./v1.2/ba.po.wav", ".", "ba po"),
        ("ka.pi.au", ".", "ka pi au"),
        ("pel.mov.gif", "syllables", "pel mov gif"),
        ("Tone A.wav, Tone B.wav", ",", "Tone_A Tone_B"),
        ("['Tone A.wav', 'Tone B.wav']", "spaces", "Tone_A Tone_B"),
        ("<p class='big'>ba&nbsp;po</p>", "spaces", "ba po"),
        ('<img src="img/a.png"><img src="img/b.png?v=2">', "spaces", "a b"),
        ("[np.str_('ba'), np.int64(4)]", "spaces", "ba 4"),
        ("ba–po-ba", "-", "ba po ba"),
        ("бадуйго", "syllables", "ба ду йго"),
        ("C C# 1 -1", "spaces", "C C# 1 -1"),
        ("ko\u200b \ufeffga\u00ad", "spaces", "ko ga"),
        ("किताबु", "letters", "कि ता बु"),
        ("t͡ʃʰaːˈd͜ʒo:", "letters", "t͡ʃʰ aː ˈd͜ʒ o:"),
        ("ma˥˩ma²", "letters", "m a˥˩ m a²"),
        ("👍🏽🇳🇱", "letters", "👍🏽 🇳🇱"),
        ("man1ni35a2ng5", "syllables", "man1 ni35 a2 ng5"),
        ("ma˥nin˩", "syllables", "ma˥ nin˩"),
        ("banˈtiˌo", "syllables", "ban ˈti ˌo"),
        ("ba:ti:", "syllables", "ba: ti:"),
        ("ban.ti-ko", "syllables", "ban ti ko"),
        ("tybɝdn̩", "syllables", "ty bɝ dn̩"),
        ("bayakayti", "syllables", "ba ya kay ti"),
    ],
)
def test_splitting(text, split, expected):
    assert items({"items": [text], "split": split}) == [expected]


def test_y_is_always_a_vowel_in_ipa():
    source = {"items": ["tayatu"], "split": "syllables"}
    experiment = {"encoding": "ipa", "stimuli": {"s": source}, "phases": [{"name": "test", "test": "s"}]}
    assert aglab.list_stimuli(experiment)["item"].to_list() == ["taya tu"]


@given(st.text("aʃʰːˈ:˥\u0361\u0301कि\u200d", max_size=8))
def test_no_character_is_lost_between_letters(word):
    assert "".join(letters(word)) == word


def test_tags_are_dropped_and_phones_joined():
    source = {"items": ["b a ;esyll p o ;esyll ;eword"], "split": ";esyll"}
    assert items(source | {"drop": [";eword", " "]}) == ["ba po"]
    with pytest.raises(aglab.InputError, match=r'two levels.*drop = " "'):
        items(source)
    with pytest.raises(aglab.InputError, match=r"';eword.*under 'drop'"):
        items(source | {"drop": " "})


@pytest.mark.parametrize(
    ("texts", "split", "message"),
    [
        (["ba, po, ko"], "spaces", 'split = ","'),
        (["MTV;1"], "letters", "column = 1"),
        (["[ab]", "[ba]"], "letters", "drop ="),
        (["ba bа"], "spaces", "look-alike"),
        (["ba po ba."], "spaces", "'ba' and 'ba.'"),
        (["ba po", "*ba ko"], "spaces", "has a star"),
        (["(ba po", "ba po)"], "spaces", "punctuation at their edges"),
        (["ba po ba\u200d"], "spaces", r"'ba' and 'ba\\u200d'"),
    ],
)
def test_marks_that_cling_to_tokens_stop_the_run_unless_they_are_meant(texts, split, message):
    with pytest.raises(aglab.InputError, match=f'(?=.*{message})(?=.*punctuation = "keep")'):
        items({"items": texts, "split": split})
    kept = items({"items": texts, "split": split}, punctuation="keep")
    assert [item.replace(" ", "") for item in kept] == [text.replace(" ", "") for text in texts]


def test_the_last_guard_covers_classes_too():
    with pytest.raises(aglab.InputError, match="invisible marks"):
        items({"items": ["ba po"]}, classes={"A": ["ba\u200b"]})


@pytest.mark.parametrize(
    ("text", "split", "message"),
    [
        ("a/b//c", "/", 'item_end = "//"'),
        ('["a b", "b a"]', "spaces", "several items"),
        ("01_bapo.wav", "syllables", "'01' has no .*vowel"),
    ],
)
def test_doubtful_texts_are_refused(text, split, message):
    with pytest.raises(aglab.InputError, match=message):
        items({"items": [text], "split": split})


@pytest.mark.parametrize("other", ["low/fe.wav", "high/fe.png"])
def test_two_files_never_become_one_token_unasked(other):
    source, stimuli = {"items": [f"{other} high/zu.wav"]}, {"earlier": {"items": ["high/fe.wav high/zu.wav"]}}
    with pytest.raises(aglab.InputError, match=f"high/fe.wav, {other} would both be the token 'fe'"):
        items(source, stimuli=stimuli)
    assert items(source, stimuli=stimuli, file_names="name") == ["fe zu"]
    assert items(source, stimuli=stimuli, file_names="path") == source["items"]
