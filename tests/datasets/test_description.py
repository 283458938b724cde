import textwrap

import pandas as pd
import pytest

import lesionlab as ll

SHEET = [
    "Photo,Histology,Clinical,Hospital no,Spot,Consent,Alter",
    "a,Bowen's disease,mel,H1,1,yes,61",
    "b,mole,nv,H1,2,yes,61",
    "c,mole,nv,H2,1,Withdrawn,35",
    "d,melanoma,nv,H3,1,yes,48",
    "e,no biopsy,nv,H4,1,yes,",
    "gone,mole,nv,H5,1,no,20",
]
DESCRIBED = """
[columns]
label = "Histology"
patient = "Hospital no"
lesion = "Spot"
age = "Alter"
[map]
"Bowen's disease" = "SCC"
mole = "NV"
"no biopsy" = ""
"""
PHOTOS = [f"{name}.jpg" for name in "abcde"]


@pytest.fixture
def study(lay):
    return lambda text=DESCRIBED, root="d", **tables: lay(
        PHOTOS, {"sheet.csv": SHEET, "lesionlab.toml": [text], **tables}, root
    )


def test_the_file_gives_columns_and_labels_however_the_data_is_named(study):
    folder = study()
    for source in (folder, folder / "sheet.csv", folder / "lesionlab.toml"):
        data = ll.load_dataset(source)
        assert list(data.table["label"]) == ["SCC", "NV", "NV", "melanoma", ""]
        assert list(data.groups) == [0, 0, 1, 2, 3] and list(data.lesions) == [0, 1, 2, 3, 4]
        assert list(data.table["age"]) == ["61", "61", "35", "48", ""]
        assert not data.doubts and not data.left_out


def test_options_outrank_the_file(study):
    folder = study()
    data = ll.load_dataset(folder, label_map={"Bowen's disease": "AKIEC", "NV": "harmless"})
    assert list(data.table["label"]) == ["AKIEC", "harmless", "harmless", "melanoma", ""]
    assert data.label_map == {
        "Bowen's disease": "AKIEC",
        "mole": "harmless",
        "no biopsy": "",
        "NV": "harmless",
    }
    assert ll.load_dataset(folder, label_column="Clinical").classes == ["MEL", "NV"]


def test_exclusions_keep_their_reasons(study):
    more = (
        '[exclude]\n"a.jpg" = "blurred"\ngone = ""\n[exclude_where]\nconsent = ["withdrawn", "no"]'
    )
    data = ll.load_dataset(folder := study(DESCRIBED + more), exclude=["a", "e"])
    assert list(data.table["path"]) == [str(folder / "b.jpg"), str(folder / "d.jpg")]
    assert dict(data.left_out) == {
        "images that were excluded: blurred": [str(folder / "a.jpg")],
        "images that were excluded for their consent": [str(folder / "c.jpg")],
        "images that were excluded": [str(folder / "e.jpg")],
    }
    assert dict(data.dropped) == {"rows without an image file": 1} | {
        why: 1 for why, _ in data.left_out
    }


def test_each_data_set_follows_its_own_file(study, lay):
    text = 'split = "../s.csv"\n[columns]\nimage = "Bild"\nlabel = "Befund"\n[map]\nmole = "DF"'
    tables = {"t.csv": ["Bild,Befund", "x,mole"], "../s.csv": ["image,split", "x,test"]}
    other = lay({"x.jpg": 9}, {**tables, "lesionlab.toml": [text]}, "e")
    table = ll.load_dataset(study(), other).table
    assert list(table["label"]) == ["SCC", "NV", "NV", "melanoma", "", "DF"]
    assert list(table["split"]) == [""] * 5 + ["test"]


@pytest.mark.parametrize("setting", ['labels = "sheet.csv"', 'split = "split.csv"'])
def test_a_written_split_holds_for_later_commands(study, cli, setting):
    folder = study(setting + DESCRIBED)
    for _ in range(2):
        done = cli("split", folder, "--hold-out", "Hospital no=H1", "--out", folder / "split.csv")
        assert done[0] == 0
    assert list(ll.load_dataset(folder).table["split"]) == ["test"] * 2 + ["train"] * 3


@pytest.mark.parametrize("setting", ["", 'labels = "sheet.csv"'])
def test_corrections_on_the_page_outrank_the_described_table(study, setting):
    page = ["image,diagnosis,diagnosis_source,revision", "a.jpg,BCC,user,1"]
    table = ll.load_dataset(study(setting + DESCRIBED, **{"labels.csv": page})).table
    assert table[["label", "patient"]].to_numpy().tolist() == [["BCC", "H1"]]


@pytest.mark.parametrize(
    ("tables", "labels"),
    [
        ({"t.csv": ["image,dx,diagnosis", "a,x,p", "b,y,q"]}, "xy"),
        ({"t.csv": ["one,two,label", "a,b,x", "b,a,y"]}, "xy"),
        ({"t.csv": ["image,label", "a,x", "b,y"], "u.csv": ["image,label", "a,y", "b,y"]}, "xy"),
        ({"t.csv": ["image,label,set,phase", "a,x,train,test", "b,y,test,train"]}, "xy"),
        ({"t.csv": ["image,label,case", "a,x,1", "b,x,1", "c,y,2", "d,y,3", "e,y,3"]}, "xxyyy"),
    ],
)
def test_an_ambiguous_table_shows_a_file_that_settles_it(lay, tables, labels):
    folder = lay(PHOTOS[: len(labels)], {**tables, "lesionlab.toml": ['not_group = "colour"']})
    with pytest.raises(ll.LesionlabError) as stop:
        ll.load_dataset(folder).check_settled()
    shown = str(stop.value).partition(f"{folder / 'lesionlab.toml'}:\n\n")[2]
    assert 'not_group = ["colour"]' in shown
    (folder / "lesionlab.toml").write_text(textwrap.dedent(shown))
    (data := ll.load_dataset(folder)).check_settled()
    assert "".join(data.table["label"]) == labels


def test_a_frame_is_offered_no_file(lay):
    frame = pd.DataFrame({"path": [lay(["a.jpg"]) / "a.jpg"], "dx": "x", "label": "y"})
    with pytest.raises(ll.LesionlabError, match=r"--label-column\.$"):
        ll.load_dataset(frame)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[map]\nno biopsy = ''", "not valid TOML.*line 2.*in quotes"),
        ('label_column = "Histology"', r'write label = "..." under \[columns\]'),
        ('[columns]\nlable = "Histology"', "'lable' under"),
        ('[columns]\npatient = "Patient"', "has a column 'Patient'.*lesionlab.toml"),
        ('[columns]\ngroup = "none"', "cannot turn grouping off"),
        ('[map]\nsplit = "s.csv"', "above the first section"),
        ('[map]\nexclude = ["a"]', "above the first"),
        ('date_order = "dmy"', "day-first"),
        ('labels = "other.csv"', "does not exist"),
        ('exclude = ["z.jpg"]', "excludes z.jpg"),
        ('[exclude_where]\nconsent = "withdrwan"', "withdrwan, but there are none"),
        ('[exclude_where]\nconsent = ["yes", "withdrawn"]', "Every image is excluded"),
    ],
)
def test_a_mistake_in_the_file_is_named(study, text, message):
    with pytest.raises(ll.LesionlabError, match=message):
        ll.load_dataset(study(text))


def test_a_file_further_down_is_not_passed_over(study):
    with pytest.raises(ll.LesionlabError, match="describes only its own folder"):
        ll.load_dataset(study(root="all/north").parent).check_settled()


def test_a_lesion_has_one_label(lay):
    def load(first, second, patients="PP", **options):
        rows = [f"a,{first},{patients[0]},1", f"b,{second},{patients[1]},1", "c,NV,R,1", "d,DF,S,1"]
        folder = lay(PHOTOS[:4], {"t.csv": ["image,label,patient,lesion", *rows]})
        return ll.load_dataset(folder, **options)

    for labels in (("MEL", "NV"), ("MEL", "benign"), ("SCC|AKIEC", "NV")):
        with pytest.raises(ll.LesionlabError, match="Lesion 1 of patient P has more than one"):
            load(*labels)
    assert len(load("MEL", "NV", strict=False).conflicts) == 1
    for labels in (("MEL", "melanoma"), ("MEL", ""), ("NV", "benign"), ("SCC", "SCC|AKIEC")):
        assert not load(*labels).conflicts
    assert not load("MEL", "NV", patients="PQ").conflicts
    assert not load("MEL", "NV", exclude=["b"]).conflicts
    assert not load("MEL", "LM", label_map={"LM": "MEL"}).conflicts
