"""Files as people save them."""

import pytest
from helpers import SMALL, items, small

import aglab

ROWS = [["item", "legal"], ["na no na", "yes"], ["null NaN 007", "yes"], ["é no no", "no"]]
LEGAL = ["na no na", "null NaN 007"]


def text(rows, separator=",", end="\n"):
    return end.join(separator.join(row) for row in rows) + end


@pytest.fixture
def read(tmp_path):
    def read(name, content, case=None, **keys):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return items({"file": tmp_path / name, **keys}, case=case)

    return read


@pytest.mark.parametrize(
    "content",
    [
        text(ROWS),
        text(ROWS, ";", "\r\n"),
        text(ROWS, "\t", "\r"),
        text(ROWS, ", ").rstrip(),
        "\ufeff" + text(ROWS),
        "sep=;\n" + text(ROWS, ";"),
        "Pilot, list 2;\n;\n" + text([*ROWS[:2], ["", ""], *ROWS[2:], ["", ""]], ";"),
        "Pilot, list 2, by me\n\n" + text(ROWS, "\t"),
        text([[" ITEM ", "Legal"], ["na  no na ", " YES"], ["null\u00a0NaN 007", "Yes"], ROWS[3]]),
        text([[f'"{cell}"' for cell in ["", *row]] for row in ROWS]),
        text([[*row, "", ""] for row in [*ROWS[:2], ROWS[0], *ROWS[2:]]]),
    ],
)
@pytest.mark.parametrize("name", ["list.csv", "LIST.TXT"])
def test_variations_of_a_table(read, name, content):
    assert read(name, content, column="item", where={"legal": "yes"}) == LEGAL


def test_a_single_column_under_a_title(read):
    assert read("a.csv", "Pilot, list 2\n\nitem\na b\nc d\n", column="item") == ["a b", "c d"]


BLOCKS = "trial,type,syl\n1,w,tu\n1,w,pi\n2,f,go\n2,f,la\n1,w,la\n1,w,bu\n"
LABELLED_ONCE = "role,item\nold,a b\n,b c\nnew,c a\n,c b\n"
R_EXPORT = '"","trial","sequence","token"\n"1",1,"P.Q.","P"\n"2",1,"P.Q.","Q"\n'
R_EXPORT += '"3",NA,NA,"silence"\n"4",2,"Q.R.","Q"\n"5",2,"Q.R.","R"\n'


@pytest.mark.parametrize(
    ("name", "content", "keys", "expected"),
    [
        ("a.txt", "a b c\n\n d  e \n", {}, ["a b c", "d e"]),
        ("a.txt", "PQR 0\nPRR 1\nQQ 0", {"column": 1, "where": {"2": 0}, "split": "letters"}, ["P Q R", "Q Q"]),
        ("a.txt", "N Word   Foil\n1  bamo.wav sounds/tiku.WAV\n", {"column": "foil", "split": "syllables"}, ["ti ku"]),
        ("a.txt", "ba\nmO\nti\n", {"join": True}, ["ba mO ti"]),
        ("a.txt", "abcabd", {"split": "letters"}, ["a b c a b d"]),
        ("a.tsv", "bamo\ttiku\tW\t\nkulo\tmoti\tW\t", {"column": 2, "split": "syllables"}, ["ti ku", "mo ti"]),
        ("a.csv", R_EXPORT, {"column": "token", "group": "trial"}, ["P Q", "Q R"]),
        ("a.csv", R_EXPORT, {"column": "sequence", "group": "trial", "split": "."}, ["P Q", "Q R"]),
        ("a.csv", "word\nx y\n", {"column": 1, "header": True}, ["x y"]),
        ("a.csv", "item\né b\n".encode("cp1252"), {"column": "item", "charset": "cp1252"}, ["é b"]),
        ("a.csv", "item\ne\u0301 é\n", {"column": "item"}, ["é é"]),
        ("a.csv", "s1,s2,s3,kind\na,b,c,old\nc,a,,new\n", {"column": ["s1", "s2", "s3"]}, ["a b c", "c a"]),
        ("a.csv", "x;snd/a.wav;snd/b.wav\n", {"column": [3, 2]}, ["b a"]),
        ("a.csv", "a,b,c\nc,a\n", {"split": ","}, ["a b c", "c a"]),
        ("a.tsv", "a\tb\t1\nc\ta\t0\n", {"column": "*", "where": {"3": 1}}, ["a b"]),
        ("a.csv", "p,q,r\na,b,c\nb,a,NA\n", {"column": ["p", "q", "r"], "drop": "NA"}, ["a b c", "b a"]),
        ("a.csv", 'seq\n"[4, 5]"\n"[""a"",""b""]"\n', {"column": "seq"}, ["4 5", "a b"]),
        ("a.tsv", '"item"\t"foil"\n"1"\t"a b"\t"b a"\n"7"\t"c d"\t"d c"\n', {"column": "foil"}, ["b a", "d c"]),
        ("a.txt", '"item" "foil"\n"1" "a b" "b a"\n"2" "c d" NA\n', {"column": "item"}, ["a b", "c d"]),
        ("a.csv", "n,item,\n1,a b,hard\n2,c d,easy\n", {"column": "item"}, ["a b", "c d"]),
        ("a.csv", "item,legal\na b,1\nc d,1.0\nd c,0\n", {"column": "item", "where": {"legal": 1}}, ["a b", "c d"]),
        ("a.csv", "item,n\na b,3\nTotal,3\n", {"column": "item", "footer": 1}, ["a b"]),
        ("a.csv", LABELLED_ONCE, {"column": "item", "where": {"role": "old"}, "fill_down": True}, ["a b", "b c"]),
        ("a.csv", LABELLED_ONCE, {"column": "item", "where": {"role": "old"}, "fill_down": False}, ["a b"]),
        ("a.csv", '"","s1","s2"\n"1","4","5"\n"2","5","4"\n', {"column": "*", "header": True}, ["4 5", "5 4"]),
        ("a.txt", '"1" "a" "b"\n"2" "b" "a"\n', {"column": "*"}, ["a b", "b a"]),
        ("a.csv", ",0,1,2\n0,a,b,a\n", {"column": ["0", "1", "2"]}, ["a b a"]),
        ("a.csv", "p,q\n1,3.0\n3,\n", {"column": ["p", "q"]}, ["1 3", "3"]),
        ("a.csv", "p,q\nred square.png,blue dot.png\n", {"column": ["p", "q"]}, ["red_square blue_dot"]),
        ("a.csv", "p,q,r\nBA,NAK,NA\n", {"column": ["p", "q", "r"], "drop": "NA"}, ["BA NAK"]),
        ("a.csv", "p,q\nBA,NA\n", {"column": ["p", "q"], "drop": []}, ["BA NA"]),
        ("a.csv", BLOCKS, {"column": "syl", "group": "trial", "where": {"type": "w"}}, ["tu pi", "la bu"]),
        ("a.csv", "word,n\na b,1\n\nextraInfo\nparticipant,01\n", {"column": "word"}, ["a b"]),
        ("a.txt", "a b\nList B\nb a\n", {"skip": [2]}, ["a b", "b a"]),
        ("a.txt", "a. ba po\nb. po ba\n", {}, ["ba po", "po ba"]),
        ("a.txt", "1. a b\n2. c d\n", {}, ["a b", "c d"]),
        ("a.txt", "1) MTV\n2) VXM\n", {"split": "letters"}, ["M T V", "V X M"]),
        ("a.txt", "1.2.3\n2.3.1\n", {"split": "."}, ["1 2 3", "2 3 1"]),
        ("a.txt", "My list\nof today\na b\n", {"header": 2}, ["a b"]),
        ("a.txt", "a/b//b/c//\nc/a", {"split": "/", "item_end": "//"}, ["a b", "b c", "c a"]),
        ("a.txt", "a\nb\n//\nb\nc\n", {"join": True, "item_end": "//"}, ["a b", "b c"]),
    ],
)
def test_forms(read, name, content, keys, expected):
    assert read(name, content, **keys) == expected


@pytest.mark.parametrize(
    ("name", "content", "keys", "message"),
    [
        ("a.txt", "PQR 0\nPRR 1\n", {}, "like a table.*column = 1"),
        ("a.txt", "PQR G\nPRR N\n", {"split": "letters"}, "like a table"),
        ("a.txt", "Trial Word ITI\n1 bamo 500\n2 tiku 500\n", {}, "like a table"),
        ("a.txt", "a b\tyes\nc d\tno\n", {}, "like a table"),
        ("a.csv", R_EXPORT, {"column": "sequence", "split": "."}, "line 4: the whole item is NA"),
        ("a.txt", "PQR 0\nPRR 1\n", {"column": 1}, "line 1: 'PQR'.*split ="),
        ("a.txt", "item\na b\n", {}, "header = true"),
        ("a.csv", text(ROWS), {}, "say which column"),
        ("a.csv", text(ROWS), {"column": 1}, "header = true"),
        ("a.csv", text(ROWS), {"column": "items"}, "Did you mean 'item'"),
        ("a.csv", text(ROWS), {"column": "item", "where": {"legal": "y"}}, "no row has 'y'.*yes, no"),
        ("a.csv", text(ROWS).encode("cp1252"), {"column": "item"}, "not UTF-8.*charset"),
        ("a.csv", text(ROWS).encode("utf-16"), {"column": "item"}, "utf-16"),
        ("a.csv", 'item,n\n"a b,1\nc d,2\n', {"column": "item"}, "quotation mark"),
        ("a.csv", "item;w\na b;1,500\n", {"column": "item", "weight": "w"}, "line 2: '1,500' could be"),
        ("a.csv", "\n\n", {"column": "item"}, "empty"),
        ("a.csv", "a,b,c\nc,a,b\n", {}, r'column = "\*"'),
        ("a.csv", "slot1,slot2\na,b\n", {"column": "*"}, "header = true"),
        ("a.csv", "p,q,r\na,b,c\nb,a,NA\n", {"column": ["p", "q", "r"]}, 'line 3.*drop = "NA"'),
        ("a.csv", "item,foil\nx,a b,b a\ny,c d,d c\n", {"column": "foil"}, "fewer cells than the rows"),
        ("a.csv", "item,n\nkupiro,3\nTotal,3\n", {"column": "item", "split": "syllables"}, "line 3.*footer = 1"),
        ("a.csv", LABELLED_ONCE, {"column": "item", "where": {"role": "old"}}, "fill_down = true"),
        ("a.csv", "item\na b\n#N/A\n", {"column": "item"}, "line 3.*#N/A"),
        ("a.csv", "item\n13-14-13\n01/02/2001\n", {"column": "item", "split": "-"}, "line 3.*a date"),
        ("a.csv", "A,X,B\nba,po,ba\nba,ko,ba\n", {"column": "*"}, "header = true"),
        ("a.csv", "V1,V2\nba,po\nko,ga\n", {"column": [1, 2]}, "header = true"),
        ("a.csv", "left,right\nba.wav,po.wav\nko.wav,ga.wav\n", {"column": "*"}, "header = true"),
        ("a.txt", '"x"\n"ba po"\n"ko ga"\n', {}, "header = true"),
        ("a.txt", '"x"\n"MTV"\n"VXM"\n', {"split": "letters"}, "header = true"),
        ("a.txt", '"1" "a" "b"\n"2" "b" "a"\n', {}, "all but row numbers"),
        ("a.txt", "a b\nList B\nb a\n", {}, r"line 2.*skip = \[2\]"),
        ("a.csv", "item;n\nkupiro;3\nSumme;3\n", {"column": "item", "split": "syllables"}, "footer = 1"),
        ("a.txt", "MTV\nVXM\nMVT\nYhteensä\n", {"split": "letters"}, "footer = 1"),
        ("a.csv", "item\na b\n#¡VALOR!\n", {"column": "item"}, "line 3.*error"),
        ("a.csv", "item\n13-14\n01. Feb\n", {"column": "item", "split": "-"}, "line 3.*a date"),
        ("a.txt", "Training items\na b\nb a\n", {}, "a title"),
        ("a.txt", "Pilot two\n\na b\nb a\n", {}, "a title"),
        ("a.txt", "a b,True\nb a,False\n", {}, "column = 1"),
        ("a.txt", "- a b\n- b a\n", {}, 'drop = "- "'),
        ("a.json", '["a b", "b a"]', {}, "does not read JSON"),
        ("a.YML", "items:\n- a b\n", {}, "does not read YAML"),
        ("a.txt", "*** LogFrame Start ***\nclip: a\n", {"column": "clip"}, "E-Prime log"),
        ("a.xlsx", "not a workbook", {"column": "item"}, "cannot read the workbook"),
    ],
)
def test_doubtful_files_are_refused_with_the_cause(read, name, content, keys, message):
    with pytest.raises(aglab.InputError, match=f"stimuli.it: .*{name}.*{message}"):
        read(name, content, **keys)


def test_weights_with_a_decimal_comma(tmp_path):
    (tmp_path / "w.csv").write_text("item;weight\na x b;0,5\nc x d;1,5\n")
    changes = {"stimuli.good": {"file": tmp_path / "w.csv", "column": "item", "weight": "weight"}}
    (cell,) = small(**changes).cells()
    assert cell.procedure.stimuli["good"].weights == [0.5, 1.5]


FEATURES = [
    ["token", "high", "back"],
    ["a", "1", "0"],
    ["b", "0", "1"],
    ["c", "-1", "0.5"],
    ["d", "1", "1"],
    ["x", "-1", "-1"],
]


@pytest.mark.parametrize(
    "content",
    [
        text(FEATURES),
        text(FEATURES[1:]),
        text([[*row[1:], row[0]] for row in FEATURES]),
        "\ufeffMy features\r\n\r\n" + text(FEATURES, ";", "\r\n").replace("0.5", "0,5"),
        text([["", *row] for row in FEATURES], "\t"),
        text([[str(n or "id"), *row] for n, row in enumerate(FEATURES)]),
        text([[*row, str(10 * n or "Item ID")] for n, row in enumerate(FEATURES)]),
        text([["", "0", "1"], *FEATURES[1:]]),
        text([FEATURES[0], *([f"snd/{row[0]}.wav", *row[1:]] for row in FEATURES[1:])]),
        text([FEATURES[0], ["a", "TRUE", "FALSE"], *FEATURES[2:]]),
        text([[row[0], "   ".join(row[1:])] for row in FEATURES], "\t"),
        text([[str(n or ""), *row] for n, row in enumerate(FEATURES)]),
        text([FEATURES[0][1:], *FEATURES[1:]], " ").replace("-1", "-").replace(" 1", " +"),
    ],
)
def test_variations_of_a_feature_table(tmp_path, content):
    (tmp_path / "f.txt").write_bytes(content.encode())
    (cell,) = small(encoding={"file": tmp_path / "f.txt"}).cells()
    assert cell.procedure.encoding.features == {row[0]: [float(x) for x in row[1:]] for row in FEATURES[1:]}


def test_a_missing_feature_in_the_first_row_does_not_make_it_the_header(tmp_path):
    (tmp_path / "f.csv").write_text(text([FEATURES[0], ["a", "1", "NaN"], *FEATURES[2:]]))
    with pytest.raises(aglab.InputError, match="line 2: found 'NaN'"):
        list(small(encoding={"file": tmp_path / "f.csv"}).cells())


def test_a_column_that_may_number_the_rows_must_be_chosen_or_left_out(tmp_path):
    (tmp_path / "f.csv").write_text(text([[*row, str(n or "rank")] for n, row in enumerate(FEATURES)]))
    with pytest.raises(aglab.InputError, match=r"column 4 \(rank\).*columns ="):
        list(small(encoding={"file": tmp_path / "f.csv"}).cells())
    (cell,) = small(encoding={"file": tmp_path / "f.csv", "columns": ["Rank", 2]}).cells()
    assert cell.procedure.encoding.features["c"] == [3, -1]


@pytest.mark.parametrize(
    "content", [SMALL, "\ufeff" + SMALL.replace("\n", "\r\n"), SMALL.replace("\n", "\r"), SMALL + "# é"]
)
def test_variations_of_an_experiment_file(tmp_path, content):
    (tmp_path / "e.toml").write_bytes(content.encode())
    assert aglab.Experiment.from_file(tmp_path / "e.toml").table == small().table


def test_paths_are_relative_to_the_file_that_names_them(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base" / "list.txt").write_text("p q r\n")
    (tmp_path / "base" / "e.toml").write_text(SMALL.replace('items = ["a x b", "c x d"]', 'file = "list.txt"'))
    (tmp_path / "child.toml").write_text('extends = "base/e.toml"\n[phases.train]\nepochs = 1\n')
    for path in ("base/e.toml", "child.toml"):
        assert aglab.list_stimuli(tmp_path / path).filter(set="good")["item"].to_list() == ["p q r"]


def test_a_point_that_may_mark_thousands_is_refused(read):
    with pytest.raises(aglab.InputError, match=r"line 3: '1\.200' could be a decimal or a thousand"):
        read("a.csv", "item;n\na b;850\nb a;1.200\n", column="item", weight="n")
    assert read("a.csv", "item;n\na b;0.850\nb a;1.200\n", column="item", weight="n") == ["a b", "b a"]


def test_a_note_in_any_wording_is_not_an_item(read):
    content = "a b c\nb c a\nab hier neue Liste\nc a b\na c b\n"
    with pytest.raises(aglab.InputError, match=r"line 3 .* skip = \[3\]"):
        read("a.txt", content)
    assert read("a.txt", content, skip=[3]) == ["a b c", "b c a", "c a b", "a c b"]
    assert len(read("a.txt", content, skip=[])) == 5


LABELLED = "ba po ba grammatical\nko ga grammatical\nba po po ungrammatical\nko ko ga ungrammatical\n"
BLOCKS = "role,item\nstudy,ba po\n,ko ga\ntest,le di\n,ko ko\nstudy,wi je\n,je je\n"
SUBTOTALS = "item,n\nkupi,3\nTotal,3\nbida,3\nTotal,3\n"


@pytest.mark.parametrize(
    ("name", "content", "keys", "message", "remedy", "expected"),
    [
        ("a.csv", BLOCKS, {"column": "item", "where": {"role": "study"}}, "fill_down", {"fill_down": True},
         ["ba po", "ko ga", "wi je", "je je"]),
        ("a.txt", LABELLED, {}, "-1", {"column": "*", "where": {"-1": "grammatical"}}, ["ba po ba", "ko ga"]),
        ("a.csv", SUBTOTALS, {"column": "item", "split": "syllables", "footer": 1}, r"skip = \[3\]", {"skip": [3]},
         ["ku pi", "bi da"]),
        ("a.txt", "MTV\nVXM\nUNGRAMMATICAL\nMVT\n", {"split": "letters"}, r"skip = \[3\]", {"skip": [3]},
         ["M T V", "V X M", "M V T"]),
        ("a.csv", "0,1,2\n1,2,3\n2,3,1\n", {"column": "*"}, "header", {"header": True}, ["1 2 3", "2 3 1"]),
        ("a.txt", "MTV\n*MVT\n", {"split": "letters"}, "drop", {"drop": "*"}, ["M T V", "M V T"]),
        ("a.txt", "ba po ba\nba po NA\n", {}, "drop", {"drop": "NA"}, ["ba po ba", "ba po"]),
        ("a.txt", "ba po\npo ba (practice)\n", {}, "drop", {"drop": "(practice)"}, ["ba po", "po ba"]),
        ("a.txt", "ba po; po ba\n", {}, 'item_end = ";"', {"item_end": ";"}, ["ba po", "po ba"]),
    ],
)  # fmt: skip
def test_a_refusal_names_a_remedy_that_works(read, name, content, keys, message, remedy, expected):
    with pytest.raises(aglab.InputError, match=message):
        read(name, content, **keys)
    assert read(name, content, **keys | remedy) == expected


def test_what_programs_add_comes_off(read):
    assert read("a.csv", ",foil\n0,122.0\n1,2313.0\n2,\n", column="foil", split="letters") == ["1 2 2", "2 3 1 3"]
    assert read("a.csv", ",Unnamed: 0,a,b\n0,0,ba,po\n1,1,po,ba\n", column="*", header=True) == ["ba po", "po ba"]
    assert read("a.txt", "$['ba','po']\n") == ["ba po"]
    assert read("a.txt", "<s> ba <sil> po </s>\n", drop=["<s>", "</s>"]) == ["ba <sil> po"]
    with pytest.raises(aglab.InputError, match="made a date or a number"):
        read("a.csv", "item\n1.23123123123123E+018\n321321\n", column="item", split="letters")
