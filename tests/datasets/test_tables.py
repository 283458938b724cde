import csv
import io
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab import LesionlabError, load_dataset
from lesionlab.core.files import write_csv
from lesionlab.datasets import table_formats
from lesionlab.datasets.tables import numbers, read_table

EXPECTED = [{"image": "007", "label": "névus"}, {"image": "008", "label": "mélanome"}]
FORMS = {
    "plain": "image,label\n007,névus\n008,mélanome\n".encode(),
    "semicolons and mark": "image;label\r\n007;névus\r\n008;mélanome\r\n".encode("utf-8-sig"),
    "windows": "image;label\r\n007;névus\r\n008;mélanome\r\n".encode("cp1252"),
    "unicode text": "image\tlabel\r\n007\tnévus\r\n008\tmélanome\r\n".encode("utf-16"),
    "title and gaps": (
        "Study, spring;\n\nimage;label;;\n;;;\n007; névus ;;\n\n008;mélanome\n"
    ).encode(),
    "separator line": "sep=;\nimage;label\n007;névus\n008;mélanome".encode(),
    "repeated header": "image,label\n007,névus\nimage,label\n008,mélanome".encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_read_alike(tmp_path, form):
    (tmp_path / "t.csv").write_bytes(FORMS[form])
    assert read_table(tmp_path / "t.csv").to_dict("records") == EXPECTED


def test_workbook_with_title_and_shown_zeros(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Study"], [], ["image", "label"], [7, "névus"], ["008", "mélanome"]):
        book.active.append(row)
    book.active["A4"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    for name in ("007.jpg", "008.jpg"):
        (tmp_path / name).touch()
    rows = load_dataset(tmp_path).table
    assert [
        {"image": path[-7:-4], "label": label}
        for path, label in zip(rows["path"], rows["label"], strict=True)
    ] == EXPECTED


def test_decimal_commas_and_percentages(tmp_path):
    (tmp_path / "t.csv").write_text("image;p\na;0,25\nb;12,5 %\nc;1e-1\n")
    assert list(numbers(read_table(tmp_path / "t.csv")["p"])) == [0.25, 0.125, 0.1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("image,label\na,x\nb,y,z\nc,x\n", "row 3"),
        ("image,label,Label\na,b,c", "two columns"),
    ],
)
def test_ambiguous_tables_name_the_cause(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(LesionlabError, match=message):
        read_table(tmp_path / "t.csv")


def test_row_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(table_formats, "MAX_TABLE_ROWS", 3)
    (tmp_path / "t.csv").write_text("image,label\n" + "a,b\n" * 5)
    with pytest.raises(LesionlabError, match="limit of 3 rows"):
        read_table(tmp_path / "t.csv")


def test_formulas_are_written_as_text_and_read_back(tmp_path):
    write_csv(tmp_path / "t.csv", ["image", "label"], [{"image": "=1+1", "label": "@x"}])
    assert "'=1+1,'@x" in (tmp_path / "t.csv").read_text()
    assert read_table(tmp_path / "t.csv").to_numpy().tolist() == [["=1+1", "@x"]]


cells = st.text('abé0 ,;"', min_size=1, max_size=6).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_any_cells_survive_any_separator(tmp_path_factory, rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("image", "label"), *rows])
    (path := tmp_path_factory.getbasetemp() / "t.csv").write_bytes(text.getvalue().encode())
    assert list(read_table(path).itertuples(index=False, name=None)) == rows


@given(
    st.binary(max_size=80),
    st.sampled_from(["t.csv", "t.xlsx", "t.xls", "t.ods", "t.jsonl", "t.parquet"]),
)
def test_any_bytes_give_a_table_or_a_sentence(tmp_path_factory, content, name):
    (path := tmp_path_factory.getbasetemp() / name).write_bytes(content)
    try:
        assert read_table(path).columns.is_unique
    except LesionlabError as error:
        assert name in str(error)


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [("gbk", ("黑色素瘤", "痣")), ("gbk", ("良性", "恶性")), ("cp1250", ("czerniak", "znamię"))],
)
def test_regional_encodings_are_refused_and_never_garbled(tmp_path, encoding, labels):
    text = "image,label\n" + "".join(f"{n}.jpg,{labels[n % 2]}\n" for n in range(12))
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    with pytest.raises(LesionlabError, match="save it as CSV UTF-8"):
        read_table(tmp_path / "t.csv")


def test_json_lines_and_parquet(tmp_path):
    table = pd.DataFrame(EXPECTED).assign(patient=[12, None])
    table.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    table.to_parquet(tmp_path / "t.parquet")
    for name in ("t.jsonl", "t.parquet"):
        assert read_table(tmp_path / name).to_numpy().tolist() == [
            ["007", "névus", "12"],
            ["008", "mélanome", ""],
        ]


def test_opendocument_with_a_merged_cell(tmp_path):
    def cell(text, extra=""):
        start = f'<table:table-cell office:value-type="string" {extra}>'
        return f"{start}<text:p>{text}</text:p></table:table-cell>"

    rows = [
        cell("image") + cell("label"),
        cell("007") + cell("névus", 'table:number-rows-spanned="2"'),
        cell("008") + "<table:covered-table-cell/>",
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="S">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + "</table:table></office:document-content>",
        )
    assert read_table(tmp_path / "t.ods").to_numpy().tolist() == [
        ["007", "névus"],
        ["008", "névus"],
    ]
