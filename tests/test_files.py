"""Files as people save them."""

import pytest
import xlsxwriter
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


def test_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "list.xlsx") as book:
        book.add_worksheet("Read me").write("A1", "Notes on the lists")
        sheet = book.add_worksheet("Sheet2")
        sheet.write("B2", "My conditions")
        for number, row in enumerate([["item", "legal"], [1213, 1], ["007", True], [3121, 0]], 4):
            sheet.write_row(number, 1, row)
    source = {"file": tmp_path / "list.xlsx", "column": "Item", "split": "letters"}
    assert items(source | {"where": {"legal": [1, "true"]}}) == ["1 2 1 3", "0 0 7"]
    with pytest.raises(aglab.InputError, match=r"unknown sheet 'Sheet1'. Did you mean 'Sheet2'"):
        items(source | {"sheet": "Sheet1"})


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
        text([[str(n or ""), *row] for n, row in enumerate(FEATURES)]),
        text([FEATURES[0][1:], *FEATURES[1:]], " ").replace("-1", "-").replace(" 1", " +"),
    ],
)
def test_variations_of_a_feature_table(tmp_path, content):
    (tmp_path / "f.txt").write_bytes(content.encode())
    (cell,) = small(encoding={"file": tmp_path / "f.txt"}).cells()
    assert cell.procedure.encoding.features == {row[0]: [float(x) for x in row[1:]] for row in FEATURES[1:]}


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
