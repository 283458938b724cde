import base64
import io
import json

import cv2
import numpy as np
import pytest
from draw import draw_lesion
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.measure import grid_points_in_poly

import lesionlab as ll
from lesionlab.core.errors import UnusableMaskError
from lesionlab.datasets.masks import find_true_masks
from lesionlab.images.encode import png
from lesionlab.images.finding import index_files, walk
from lesionlab.images.polygons import fill_polygon, fill_runs

PHOTO = draw_lesion(0, size=(120, 160))[0]
BOX = np.pad(np.ones((40, 60), bool), ((30, 50), (20, 80)))
CORNERS = [[20, 30], [80, 30], [80, 70], [20, 70]]
CLEAR, BLACK, WHITE, RED = (0, 0, 0, 0), (0, 0, 0, 255), (255,) * 4, (255, 0, 0, 255)


def painted(inside, outside, where=BOX, kind=np.uint8):
    where = where[..., None] if np.ndim(inside) else where
    return np.where(where, inside, outside).astype(kind)


def read(tmp_path, pixels, name="mask.png"):
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(tmp_path / name)
    return ll.read_mask(tmp_path / name)


@pytest.mark.parametrize(
    ("inside", "outside"),
    [
        *((paint, CLEAR) for paint in (WHITE, RED, BLACK, (0, 90, 255, 100))),
        (WHITE, (255, 255, 255, 0)),
        (WHITE, (255, 255, 255, 200)),
        (CLEAR, BLACK),
        (WHITE, BLACK),
        (BLACK, WHITE),
        (RED, WHITE),
        ((0, 0, 128), (0, 0, 0)),
        ((253, 231, 37), (68, 1, 84)),  # as Matplotlib saves it
        ((255, 255), (0, 0)),
        *((0, 255), (1, 0), (0, 1), (2, 0), (2, 1), (38, 0), (255, 128)),
    ],
)
def test_a_box_is_read_however_it_is_painted(tmp_path, inside, outside):
    pixels = painted(inside, outside)
    assert (read(tmp_path, pixels) == BOX).all()
    assert (read(tmp_path, pixels, "mask.tif") == BOX).all()
    if pixels.shape[2:] != (2,):
        picture = Image.fromarray(pixels)
        paletted = picture.convert("P") if pixels.ndim == 2 else picture.quantize()
        assert (read(tmp_path, paletted) == BOX).all()


@pytest.mark.parametrize(
    ("inside", "outside"), [(255, 0), (0, 255), (RED[:3], WHITE[:3]), (RED[:3], BLACK[:3])]
)
def test_soft_and_compressed_edges_get_a_threshold(tmp_path, inside, outside):
    soft = cv2.GaussianBlur(painted(inside, outside), (0, 0), 1.5)
    for name in ("mask.png", "mask.jpg", "mask.webp"):
        assert (read(tmp_path, soft, name) != BOX).sum() < 100


@pytest.mark.parametrize(("inside", "kind"), [(1, np.uint16), (300, np.int32), (0.9, np.float32)])
def test_deep_masks(tmp_path, inside, kind):
    assert (read(tmp_path, painted(inside, 0, kind=kind), "mask.tif") == BOX).all()


def test_empty_and_full_masks(tmp_path):
    assert not read(tmp_path, painted(CLEAR, CLEAR)).any()
    assert not read(tmp_path, painted(0, 0)).any()
    assert read(tmp_path, painted(255, 255)).all()


@pytest.mark.parametrize(
    ("background", "box", "patch"),
    [
        (0, 1, 2),
        (0, 1, 255),
        (0, 128, 255),
        ((0, 0, 0), (128, 0, 0), (0, 128, 0)),
        ((0, 0, 0), (255, 0, 0), (255, 255, 0)),
        (CLEAR, BLACK, WHITE),
        (CLEAR, WHITE, RED),
        (255, 0, 255),  # a white margin, as a saved figure has
    ],
)
def test_a_third_region_is_ambiguous(tmp_path, background, box, patch):
    pixels = painted(box, background)
    pixels[40:50, 40:50] = patch
    with pytest.raises(UnusableMaskError, match=r"mask\.png .*white on black"):
        read(tmp_path, pixels)


def test_a_photograph_is_no_mask(tmp_path):
    with pytest.raises(UnusableMaskError, match="photograph"):
        read(tmp_path, np.random.default_rng(0).normal(128, 30, (120, 160)).astype(np.uint8))
    with pytest.raises(UnusableMaskError, match="photograph"):
        read(tmp_path, PHOTO)


@pytest.mark.parametrize(
    ("centre", "radius"), [((20, 60), 30), ((80, 30), 45), ((80, 60), 70), ((80, 60), 90)]
)
def test_a_lesion_at_the_frame_is_read_and_its_inverse_is_refused(tmp_path, centre, radius):
    disc = cv2.circle(np.zeros((120, 160), np.uint8), centre, radius, 255, -1)
    assert (read(tmp_path, disc) == (disc > 0)).all()
    with pytest.raises(UnusableMaskError, match="inverted"):
        read(tmp_path, 255 - disc)


def test_our_own_masks_are_read_as_written(tmp_path):
    (tmp_path / "skin.png").write_bytes(png(~BOX))
    assert (ll.read_mask(tmp_path / "skin.png") == ~BOX).all()


def test_a_mask_must_have_its_images_shape(tmp_path):
    Image.fromarray(PHOTO).save(photo := tmp_path / "a.jpg")
    Image.fromarray(BOX[::2, ::2]).save(mask := tmp_path / "a_mask.png")
    assert ll.read_mask(mask, photo).sum() == 600
    Image.fromarray(BOX[:, :100]).save(mask)
    with pytest.raises(UnusableMaskError, match=r"100x120, another shape .*a\.jpg \(160x120\)"):
        ll.read_mask(mask, photo)
    assert "another shape" in ll.analyze(photo, masks=tmp_path).reason


@given(st.integers(0, 1000))
def test_polygons_are_filled_as_scikit_image_fills_them(seed):
    points = np.random.default_rng(seed).uniform(-10, 50, (7, 2))
    assert (
        fill_polygon(points, (30, 40)) == grid_points_in_poly((30, 40), points[:, ::-1] - 0.5)
    ).all()


def test_compressed_runs_are_read_as_pycocotools_wrote_them():
    expected = np.zeros((50, 6), bool)
    expected[3:45, 1], expected[10:12, 2], expected[:, 4] = True, True, True
    assert (fill_runs("e1Z1?hNY2`1jN", (50, 6)) == expected).all()


def coco(names, outline, category="melanoma"):
    return {
        "images": [
            {"id": n, "file_name": name, "height": 120, "width": 160}
            for n, name in enumerate(names)
        ],
        "annotations": [
            {"image_id": n, "category_id": kind, "segmentation": shape}
            for n in range(len(names))
            for kind, shape in ((1, outline), (2, [[0, 0, 9, 0, 9, 9]]))
        ],
        "categories": [{"id": 1, "name": category}, {"id": 2, "name": "ruler"}],
    }


def labelme(*shapes):
    return {"shapes": shapes, "imagePath": "..\\old.jpg", "imageHeight": 120, "imageWidth": 160}


def shape(kind, points, label="lesion", **more):
    return {"label": label, "shape_type": kind, "points": points, **more}


def patch():
    Image.new("1", (60, 40), 1).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


FLAT = np.ravel(CORNERS).tolist()
RUNS = [20 * 120 + 30, *[40, 80] * 59, 40, 50 + 80 * 120]
YOLO = "0 " + " ".join(map(str, (np.array(CORNERS) / [160, 120]).ravel()))


def write(folder, files):
    for name, content in {"images/a.jpg": PHOTO, **files}.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            Image.fromarray(content).save(path)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")


def true_masks(folder):
    listing = index_files(walk(folder), folder)
    return find_true_masks(listing, list(map(str, listing.photos)), folder)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("images/_annotations.coco.json", coco(["b.jpg", "a.jpg"], [FLAT])),
        ("annotations/instances.json", coco(["C:\\images\\A.JPG"], {"counts": RUNS})),
        ("images/a.json", labelme(shape("polygon", CORNERS), shape("point", [[1, 1]], "dot"))),
        ("images/a.json", labelme(shape("rectangle", CORNERS[::2]))),
        ("a.json", labelme(shape("mask", [[20, 30], [79, 69]], mask=patch()))),
        ("labels/a.txt", YOLO),
        ("labels/a.txt", f"\ufeff{YOLO} 0.93\r\n\r\n"),
    ],
)
def test_outline_files_serve_data_sets_and_analyze(tmp_path, name, content):
    write(tmp_path, {name: content, "notes.txt": "1 2 3 4 5 6 7", "other.json": "[1, 2"})
    ((image, outline),) = true_masks(tmp_path).masks.items()
    assert (ll.read_mask(outline, image) == BOX).all()
    for place in (tmp_path, tmp_path / name):
        assert ll.analyze(image, masks=place, input_check=False).measurements["area_px"] == 2400


def test_a_labelme_circle(tmp_path):
    write(tmp_path, {"a.json": labelme(shape("circle", [[80, 60], [80, 90]]))})
    assert ll.read_mask(tmp_path / "a.json").sum() == pytest.approx(np.pi * 900, rel=0.005)


def test_one_coco_file_tells_equal_names_apart_by_folder(tmp_path):
    content = coco(["images/a.jpg", "more/a.jpg"], [FLAT])
    content["annotations"][2]["segmentation"] = [[0, 0, 10, 0, 10, 10, 0, 10]]
    write(tmp_path, {"more/a.jpg": PHOTO, "all.json": content})
    masks = true_masks(tmp_path).masks
    assert [ll.read_mask(file, image).sum() for image, file in sorted(masks.items())] == [2400, 100]


@pytest.mark.parametrize(
    ("name", "content"), [("labels/a.txt", "0 0.5 0.5 0.2 0.2"), ("c.json", coco(["a.jpg"], []))]
)
def test_a_box_alone_is_no_outline(tmp_path, name, content):
    write(tmp_path, {name: content})
    assert not true_masks(tmp_path).masks
    with pytest.raises(ll.LesionlabError, match="a box is not enough"):
        ll.analyze(tmp_path / "images", masks=tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            labelme(shape("polygon", CORNERS, "mole"), shape("polygon", CORNERS, "scar")),
            "mole, scar",
        ),
        (coco(["a.jpg"], {"counts": [5, 5]}), "damaged outline"),
        (coco(["a.jpg"], [[1, 2, 3]]), "damaged outline"),
        (labelme(shape("polygon", CORNERS)) | {"imageWidth": 10**9}, "damaged outline"),
        (labelme(shape("polygon", CORNERS)) | {"imageWidth": 120}, "another shape"),
    ],
)
def test_unusable_outlines_are_named(tmp_path, content, message):
    write(tmp_path, {"a.json": content})
    with pytest.raises(UnusableMaskError, match=rf"a\.json.*{message}"):
        ll.read_mask(tmp_path / "a.json", tmp_path / "images/a.jpg")


def test_masks_that_are_not_used_are_named(tmp_path):
    write(tmp_path, {"masks/a_segmentation.png": png(BOX), "gone_segmentation.png": BOX})
    found = true_masks(tmp_path)
    assert not found.masks
    assert "lesionlab drew" in found.notes[0] and "a_segmentation.png" in found.notes[0]
    assert "gone_segmentation.png" in found.notes[1]


def test_masks_written_for_clashing_names_pair_up_again(tmp_path):
    write(tmp_path, {"images/a.png": PHOTO[::-1]})
    drawn = ll.segment(tmp_path / "images", "otsu", out=tmp_path / "out")
    measured = ll.analyze(tmp_path / "images", masks=tmp_path / "out", input_check=False)
    assert all((a.mask == b.mask).all() for a, b in zip(drawn, measured, strict=True))
