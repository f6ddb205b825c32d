import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medviewer.base.errors import InputError
from medviewer.formats.tables.table import parse_number, read_table, write_table

CLEAN = (
    {"file": "甲.png", "label": "良性", "size": "1.5"},
    {"file": "b.png", "label": "恶性", "size": ""},
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "file,label,size\n甲.png,良性,1.5\nb.png,恶性,\n",
        "sep=;\r\nfile;label;size\r\n甲.png;良性;1.5\r\n;;\r\nb.png;恶性\r\n",
        "Series, 2024\n\nfile\tlabel\tsize\t\n甲.png\t良性\t1.5\t\nb.png\t恶性\t\t\n",
        'Series,,\n,,\n file , label ,size\n"甲.png", "良性",1.5\nfile,label,size\nb.png,恶性,',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert read_table(tmp_path / "t.csv").rows == CLEAN


def test_a_workbook_as_people_keep_it(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "for the team"])
    sheet = book.create_sheet()
    for row in (["Series"], [], ["Patient", "Label"], [7, "GIST"], [None, "GIST"], [12.0, "cyst"]):
        sheet.append(row)
    sheet.merge_cells("A1:B1")
    sheet.merge_cells("A4:A5")
    sheet["A4"].number_format = "000"
    sheet["XFD100000"].number_format = "0"
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", ["label"])
    assert [row["Patient"] for row in table.rows] == ["007", "007", "12"]
    assert table.lines == (4, 5, 6)


@pytest.mark.parametrize(
    ("text", "mark", "value"),
    [
        ("0,078", None, 0.078),
        ("1.234,5", None, 1234.5),
        ("1,234.5", None, 1234.5),
        ("1 234", None, 1234),
        ("1,234", ",", 1.234),
        ("1,234", ".", 1234),
        ("1.234", None, 1.234),
        ("−１２", None, -12),
        ("N/A", None, None),
    ],
)
def test_numbers_as_typed(text, mark, value):
    assert parse_number(text, mark) == value


@pytest.mark.parametrize("text", ["1,234", "twelve", "inf", "1e999", "1_0"])
def test_a_doubtful_number_is_refused(text):
    with pytest.raises(ValueError, match=text):
        parse_number(text)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b"", "empty"),
        ("t.csv", b"a,b\n1,2\n3,4\n5,6,7\n", "line 4"),
        ("t.xlsx", b"PK\x03\x04", "xlsx"),
        ("t.xls", b"\xd0\xcf", "save this workbook"),
    ],
)
def test_a_bad_table_is_named_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_table(tmp_path / name)


@pytest.mark.parametrize(("above", "below"), [("```csv", "```"), ("", "Total,3"), ("", "合计：,3")])
def test_a_fence_or_a_total_is_no_row(tmp_path, above, below):
    (tmp_path / "t.csv").write_text(f"{above}\nid,size\nP1,1\nP2,2\n{below}\n", "utf-8")
    assert [row["id"] for row in read_table(tmp_path / "t.csv").rows] == ["P1", "P2"]


def test_text_is_never_stored_as_a_formula(tmp_path):
    for name in ("t.csv", "t.xlsx"):
        write_table(tmp_path / name, ["label", "value"], [["=1+1", -2.5]])
        assert read_table(tmp_path / name).rows == ({"label": "=1+1", "value": "-2.5"},)
    assert "'=1+1,-2.5" in (tmp_path / "t.csv").read_text("utf-8")
    assert openpyxl.load_workbook(tmp_path / "t.xlsx").active["A2"].data_type == "s"


CELLS = st.text('ab,;|"=-\n瘤 ', min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5))
def test_what_is_written_is_read_back(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_table(path, ["file", "label"], rows)
    assert [tuple(row.values()) for row in read_table(path, ["file", "label"]).rows] == rows
