"""Public downloads, laid out as they come, and what a folder holds besides."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import lesionlab as ll

IDS = [f"ISIC_{n:07d}" for n in range(4)]
HAM = ["lesion_id,image_id,dx,dx_type,age,sex,localization"]
HAM += [f"HAM_{n // 2},{i},{('mel', 'nv')[n // 2]},histo,50.0,male,back" for n, i in enumerate(IDS)]


def facts(folder, *columns):
    return ll.load_dataset(folder).table[list(columns)].to_numpy().tolist()


@pytest.mark.parametrize("suffix", ["", ".tab"])
def test_ham10000_from_the_dataverse(lay, suffix):
    tables = {
        "HAM10000_metadata": HAM,
        "ISIC2018_Task3_Test_GroundTruth": [HAM[0], "HAMTEST_0,ISIC_0034524,nv,histo,,,"],
        "ISIC2018_Task3_Test_NatureMedicine_AI_Interaction_Benefit": [
            "image_id,type,prob_m_dx_mel",
            *["ISIC_0034524,a,0.1", "ISIC_0034524,b,0.1"],
        ],
    }
    folder = lay(
        [f"HAM10000_images_part_{n // 2 + 1}/{i}.jpg" for n, i in enumerate(IDS)]
        + ["ISIC2018_Task3_Test_Images/ISIC_0034524.jpg"]
        + [f"HAM10000_segmentations_lesion_tschandl/{i}_segmentation.png" for i in IDS],
        {
            name + (suffix or ".csv" * name.startswith("ISIC")): [
                row.replace(",", "\t" if suffix else ",") for row in rows
            ]
            for name, rows in tables.items()
        },
    )
    assert facts(folder, "label", "split") == [["MEL", ""]] * 2 + [["NV", ""]] * 2 + [
        ["NV", "test"]
    ]
    data = ll.load_dataset(folder)
    assert (list(data.groups), (data.table["mask"] != "").sum()) == ([0, 0, 1, 1, 2], 4)


def test_ham10000_from_kaggle(lay):
    parts = ("HAM10000_images_part_1", "ham10000_images_part_1")
    images = {f"{part}/{i}.jpg": n for part in parts for n, i in enumerate(IDS)}
    folder = lay(
        images, {"HAM10000_metadata.csv": HAM, "hmnist_8_8_L.csv": ["pixel0,label", "1,2"]}
    )
    assert facts(folder, "label") == [["MEL"], ["MEL"], ["NV"], ["NV"]]
    assert "hmnist_8_8_L.csv" in ll.load_dataset(folder).summary()


def test_ph2_with_its_workbook(lay):
    parts = ("{0}_Dermoscopic_Image/{0}.bmp", "{0}_lesion/{0}_lesion.bmp", "{0}_roi/{0}_R1.bmp")
    names = ["IMD003", "IMD002", "IMD058"]
    folder = lay([f"PH2 Dataset images/{n}/{part.format(n)}" for n in names for part in parts])
    sheet = (book := openpyxl.Workbook()).active
    sheet["A1"], sheet["H3"], sheet["C12"], sheet["G12"] = "PH2", "Legend", "Clinical", "Colors"
    sheet["A12"], sheet["B12"] = "Image Name", "Histological Diagnosis"
    classes = ["Common Nevus", "Atypical Nevus", "Melanoma"]
    sheet.append([None, None, *classes, "Asymmetry\n(0/1/2)", "White", "Dark-Brown"])
    for column in "AB":
        sheet.merge_cells(f"{column}12:{column}13")
    for n, name in enumerate(names):
        sheet.append([name, None, *("X" if k == n else None for k in range(3)), n, None, "X"])
    book.save(folder / "PH2_dataset.xlsx")
    assert [(label, Path(mask).stem) for label, mask in facts(folder, "label", "mask")] == [
        ("Atypical Nevus", "IMD002_lesion"),
        ("Common Nevus", "IMD003_lesion"),
        ("Melanoma", "IMD058_lesion"),
    ]


def test_isic_2018_with_attribute_masks(lay):
    folder = lay(
        [
            f"ISIC2018_Task1-2_Training_Input/{IDS[0]}.jpg",
            f"ISIC2018_Task1_Training_GroundTruth/{IDS[0]}_segmentation.png",
            f"ISIC2018_Task2_Training_GroundTruth_v3/{IDS[0]}_attribute_globules.png",
        ]
    )
    ((label, mask),) = facts(folder, "label", "mask")
    assert label == "" and mask.endswith("_segmentation.png")


def test_isic_2020_with_jpeg_beside_dicom(lay):
    rows = [f"{i},IP_{n},unknown,{('benign', 'malignant')[n]},{n}" for n, i in enumerate(IDS[:2])]
    forms = ("jpeg/{}/{}.jpg", "{}/{}.dcm")
    folder = lay(
        [f.format(("train", "test")[n // 2], i) for f in forms for n, i in enumerate(IDS)],
        {
            "train.csv": ["image_name,patient_id,diagnosis,benign_malignant,target", *rows],
            "test.csv": ["image_name,patient_id", f"{IDS[2]},IP_8", f"{IDS[3]},IP_9"],
            "sample_submission.csv": ["image_name,target", f"{IDS[2]},0", f"{IDS[3]},0"],
        },
    )
    found = [(path[-4:], *rest) for path, *rest in facts(folder, "path", "label", "split")]
    assert found == [(".jpg", "benign", ""), (".jpg", "malignant", "")]


@pytest.mark.parametrize(
    "tables",
    [
        {
            "ISIC_2024_Training_GroundTruth.csv": ["isic_id,malignant", "{0},0.0", "{1},1.0"],
            "in/metadata.csv": ["isic_id,patient_id,sex", "{0},IP_1,male", "{1},IP_1,male"],
        },
        {"train-metadata.csv": ["isic_id,target,patient_id,iddx_1", "{0},0,IP_1,", "{1},1,IP_1,"]},
    ],
)
def test_isic_2024(lay, tables):
    tables = {name: [row.format(*IDS) for row in rows] for name, rows in tables.items()}
    folder = lay([f"in/{i}.jpg" for i in IDS[:2]], tables)
    assert facts(folder, "label", "patient") == [["benign", "IP_1"], ["malignant", "IP_1"]]


def test_labels_added_to_our_results(photos):
    ll.analyze(photos, out=photos / "results", input_check=False)
    assert facts(photos, "label") == [[""]] * 3
    results = pd.read_csv(path := photos / "results/results.csv")
    results.assign(diagnosis=["MEL", "NV", "NV"]).to_csv(path, index=False)
    assert facts(photos, "label", "mask") == [["MEL", ""], ["NV", ""], ["NV", ""]]
    assert facts(path, "label", "mask") == facts(photos, "label", "mask")


def test_a_projects_corrections_outrank_the_table_that_it_started_from(lay):
    kept = ["image,diagnosis,diagnosis_source,revision", "a.jpg,MEL,model,2", "b.jpg,,,0"]
    folder = lay(["a.jpg", "b.jpg"], {"labels.csv": kept, "old.csv": ["image,dx", "a,NV", "b,NV"]})
    assert facts(folder, "label") == [["MEL"], [""]]
    assert "1 diagnoses were accepted from a model" in ll.load_dataset(folder).summary()


def test_every_file_is_used_or_named(lay):
    others = {"notes.docx": ["x"], "raw.nef": ["x"], "costs.csv": ["item,price", "gel,3"]}
    folder = lay(["a.jpg", "extra.jpg"], {"t.csv": ["image,label", "a,NV"], **others})
    summary = ll.load_dataset(folder).summary()
    assert all(name in summary for name in (*others, "extra.jpg")) and "t.csv" not in summary


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_a_list_of_files_from_windows(lay, cli, tmp_path, encoding):
    image = lay(["Łukasz.jpg"]) / "Łukasz.jpg"
    (tmp_path / "list.txt").write_bytes(f'"{image}"\r\n'.encode(encoding))
    cli("segment", "--files", tmp_path / "list.txt", "--algorithm", "otsu", "--out", tmp_path / "o")
    assert (tmp_path / "o/masks/Łukasz_segmentation.png").exists()


def test_an_empty_id_in_a_project_is_unknown(lay):
    rows = [f"{n}.jpg,NV,{'' if n % 2 else f'P{n}'},person,1" for n in range(6)]
    table = ["image,diagnosis,patient_id,diagnosis_source,revision", *rows]
    folder = lay([f"{n}.jpg" for n in range(6)], {"labels.csv": table})
    assert facts(folder, "patient")[:2] == [["P0"], [""]]
