from pathlib import Path

import pytest

import lesionlab as ll


@pytest.fixture
def make(tmp_path):
    """Lay out empty image files and tables; loading never opens an image."""

    def make(files, **tables):
        for name in files.split():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        for name, text in tables.items():
            (tmp_path / f"{name}.csv").write_text(text.replace(" | ", "\n"))
        return tmp_path

    return make


def column(data, name="label"):
    return dict(
        zip((Path(path).stem for path in data.table["path"]), data.table[name], strict=True)
    )


def test_class_folders_with_litter_and_a_test_folder(make):
    data = ll.load_dataset(
        make(
            "train/acne/a.JPG train/Acne/b.png train/acne/._a.JPG train/acne/Thumbs.db "
            "test/wart/c.jpg"
        )
    )
    assert len(data.classes) == 2
    assert column(data, "split") == {"a": "", "b": "", "c": "test"}


def test_a_clinics_spellings_paths_and_missing_files(make):
    rows = r"File;Diagnosis | 7;Melanoma  | C:\scans\left\x.JPG;melanoma | "
    rows += "right/x;Melanoma | gone;naevus | y;naevus"
    data = ll.load_dataset(make("007.jpg left/x.jpg right/x.jpg y.jpg", labels=rows))
    assert list(data.table["label"]) == ["Melanoma"] * 3 + ["naevus"]
    assert "1 rows have no image file (gone)" in data.summary()


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("ISIC_1,benign | ISIC_2,malignant", ["benign", "malignant"]),
        ("image_id,melanoma,seborrheic_keratosis | ISIC_1,0.0,0.0 | ISIC_2,0.0,1.0", ["NV", "BKL"]),
        ("image,MEL,NV,score_weight | ISIC_1,1.0,0.0,1.0 | ISIC_2,0.0,1.0,1.0", ["MEL", "NV"]),
        ("image,MEL,AK,UNK | ISIC_1_downsampled,0,1,0 | ISIC_2,1,0,0", ["AK", "MEL"]),
        (
            "image_name,diagnosis,benign_malignant,target | ISIC_1,unknown,benign,0 | "
            "ISIC_2,melanoma,malignant,1",
            ["benign", "malignant"],
        ),
        (
            "isic_id,diagnosis,benign_malignant | ISIC_1,nevus,benign | ISIC_2,solar "
            "lentigo,benign",
            ["NV", "BKL"],
        ),
        (
            "isic_id,diagnosis_1,diagnosis_2,diagnosis_3 | ISIC_1,Benign,Benign soft tissue "
            "proliferations - Vascular, | ISIC_2,Benign,,",
            ["VASC", "Benign"],
        ),
        (
            "lesion_id,image_id,dx,dx_type | H1,ISIC_1,bkl,histo | H2,ISIC_2,mel,histo",
            ["BKL", "MEL"],
        ),
    ],
)
def test_public_layouts(make, table, expected):
    data = ll.load_dataset(
        make("ISIC_1.jpg ISIC_2.jpg ISIC_1_superpixels.png m/ISIC_1_Segmentation.png", truth=table)
    )
    assert list(data.table["label"]) == expected
    assert [bool(mask) for mask in data.table["mask"]] == [True, False]


def test_side_files_add_lesion_ids(make):
    folder = make(
        "ISIC_1.jpg ISIC_2.jpg",
        truth="image,MEL,NV | ISIC_1,1,0 | ISIC_2,1,0",
        ISIC2018_LesionGroupings="image,lesion_id | ISIC_1,L | ISIC_2,L",
    )
    assert (
        list(ll.load_dataset(folder).groups)
        == list(ll.load_dataset(folder / "truth.csv").groups)
        == [0, 0]
    )


def test_ph2(make):
    folder = make(
        "d/IMD002/IMD002_Dermoscopic_Image/IMD002.bmp d/IMD002/IMD002_lesion/IMD002_lesion.bmp "
        "d/IMD002/IMD002_roi/IMD002_R1.bmp",
        t="Name,class | IMD002,x",
    )
    (row,) = ll.load_dataset(folder / "d", labels=folder / "t.csv").table.to_dict("records")
    assert (row["label"], Path(row["mask"]).name) == ("x", "IMD002_lesion.bmp")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("image,label,diagnosis | a,x,y", "--label-column"),
        ("image,label | a,x | a.jpg,y", "more than one label"),
        ("image,label | b,x", "could be"),
        ("image,label,patient_id,split | a,x,P,train | one/b,x,p,test", "two sides"),
    ],
)
def test_ambiguity_is_an_error(make, table, message):
    with pytest.raises(ll.LesionlabError, match=message):
        ll.load_dataset(make("a.jpg one/b.jpg two/b.jpg", labels=table))


def test_options_settle_columns_and_names(make):
    folder = make("a.jpg b.jpg", t="n,label,final,visit | a,x,ACK,1 | b,y,NEV,1")
    data = ll.load_dataset(
        folder,
        image_column="n",
        label_column="Final",
        group_column="visit",
        label_map={"ack": "AKIEC", "NEV": ""},
    )
    assert (column(data), list(data.groups)) == ({"a": "AKIEC", "b": ""}, [0, 0])


def test_groups_by_patient_else_lesion_and_blanks_stay_apart(make):
    rows = "image,label,patient_id,lesion_id | a,x,1,L | b,x,01,M | c,x,2,L | "
    rows += "d,x,,N | e,x,NA,N | f,x,, | g,x,,"
    folder = make(" ".join(f"{name}.jpg" for name in "abcdefg"), t=rows)
    assert list(ll.load_dataset(folder).groups) == [0, 0, 1, 2, 2, 3, 4]
    leaky = ll.load_dataset(folder, group_column="none")
    assert list(leaky.groups) == list(range(7)) and "LEAKY" in leaky.summary()


def test_images_without_ids_are_grouped_by_near_duplicates(photos):
    (photos / "copy.jpg").write_bytes((photos / "a.jpg").read_bytes())
    assert list(ll.load_dataset(photos).groups) == [0, 1, 0, 2]


def test_split_files_must_list_every_row_of_the_data_they_mention(make):
    folder = make(
        "one/x/a.jpg one/y/b.jpg two/x/c.jpg two/x/c_mask.png",
        full="id,Split | a,Train | b,TEST",
        part="id,split | a,train",
    )
    data = ll.load_dataset(folder / "one", masks_only=[folder / "two"], split=folder / "full.csv")
    assert (column(data.for_training()), column(data.for_testing())) == (
        {"a": "x", "c": ""},
        {"b": "y"},
    )
    with pytest.raises(ll.LesionlabError, match="does not list 1 images"):
        ll.load_dataset(folder / "one", split=folder / "part.csv")


def test_real_folders(real_data):
    ham = ll.load_dataset(real_data / "ham10000", split=real_data / "tables/ham10000_split.csv")
    assert (len(ham.for_training()), len(ham.for_testing()), len(set(ham.groups))) == (
        8012,
        2003,
        7470,
    )
    isic = ll.load_dataset(real_data / "isic2017")
    assert (len(isic.for_training()), len(isic.for_testing()), isic.classes) == (
        2000,
        150,
        ["MEL", "NV", "BKL"],
    )
    pad = ll.load_dataset(real_data / "pad-ufes-20")
    assert (len(pad), len(pad.classes), len(set(pad.groups))) == (
        775,
        6,
        pad.table["patient"].nunique(),
    )
    assert (ll.load_dataset(real_data / "isic-archive").table["label"] == "MEL").sum() == 123
    one_hot = ll.load_dataset(
        real_data / "ham10000/images",
        labels=real_data / "tables/ISIC2018_Task3_Training_GroundTruth.csv",
    )
    assert column(one_hot) == column(ham)


def test_a_missing_file_does_not_take_its_namesake(make):
    folder = make(
        "left/1.jpg left/2.jpg right/2.jpg 2.jpg",
        t="file,label,Pat-Nr | right/1.jpg,x,7 | left/2.jpg,y,7 | 2.jpg,z,7",
    )
    data = ll.load_dataset(folder)
    assert (list(data.table["label"]), list(data.groups)) == (["z", "y"], [0, 0])


def test_excluding_images(make):
    folder = make("x/a.jpg y/b.jpg")
    assert column(ll.load_dataset(folder, exclude=["a"])) == {"b": "y"}
    with pytest.raises(ll.LesionlabError, match="not in the data"):
        ll.load_dataset(folder, exclude=["c"])
