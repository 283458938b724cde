import numpy as np
import pandas as pd
import pytest
from draw import draw_lesion
from PIL import Image

import lesionlab as ll
from lesionlab.core.errors import UnreadableImageError
from lesionlab.images.dicom import patient_id
from lesionlab.inference.scale import measure_lesion

pydicom = pytest.importorskip("pydicom")
imagecodecs = pytest.importorskip("imagecodecs")

PIXELS = draw_lesion(0, size=(120, 160))[0]
BOX = np.pad(np.ones((40, 60), bool), ((40, 40), (50, 50)))
CODECS = {
    pydicom.uid.JPEGLosslessSV1: lambda pixels, bits=8: imagecodecs.jpeg8_encode(
        pixels, lossless=True, bitspersample=bits
    ),
    pydicom.uid.JPEGLSLossless: lambda pixels, bits=8: imagecodecs.jpegls_encode(pixels),
}


def save(path, pixels=PIXELS, space="RGB", bits=8, syntax=None, frame=None, **tags):
    record = pydicom.Dataset()
    record.SOPClassUID, record.SOPInstanceUID = "1.2.840.10008.5.1.4.1.1.77.1.7", "1.2.3"
    record.set_pixel_data(pixels, space, bits)
    record.update(tags)
    if syntax:
        record.file_meta.TransferSyntaxUID = syntax
        record.PixelData = pydicom.encaps.encapsulate([frame or CODECS[syntax](pixels, bits)])
        record["PixelData"].VR = "OB"
    record.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.parametrize("syntax", CODECS)
def test_lossless_jpegs_are_read_exactly_alone_and_inside_dicom(tmp_path, syntax):
    content = CODECS[syntax](PIXELS)
    assert (ll.read_image(content).image == PIXELS).all()
    assert ll.read_image(content, (60, 80)).image.shape == (60, 80, 3)
    assert (ll.read_image(save(tmp_path / "a.dcm", syntax=syntax)).image == PIXELS).all()
    ybr = pydicom.pixels.convert_color_space(PIXELS, "RGB", "YBR_FULL")
    found = ll.read_image(save(tmp_path / "b.dcm", ybr, "YBR_FULL", syntax=syntax)).image
    assert np.abs(found.astype(int) - PIXELS).max() <= 2
    with pytest.raises(UnreadableImageError, match="incomplete"):
        ll.read_image(content[: len(content) // 2])


@pytest.mark.parametrize("syntax", [None, *CODECS])
@pytest.mark.parametrize("bits", [10, 12, 14])
def test_the_stated_bits_set_the_brightness(tmp_path, syntax, bits):
    dim = PIXELS[..., 0] // 5
    deep = dim.astype(np.uint16) << (bits - 8)
    path = save(tmp_path / "a.dcm", deep, "MONOCHROME2", bits, syntax)
    assert (ll.read_image(path).image[..., 0] == dim).all()


def test_a_compression_that_cannot_be_read_is_named(tmp_path):
    path = save(tmp_path / "a.dcm", syntax=pydicom.uid.MPEG2MPML, frame=b"film")
    with pytest.raises(UnreadableImageError, match="compressed as MPEG2"):
        ll.read_image(path)


def test_the_patient_is_read_from_the_header(tmp_path):
    assert patient_id(save(tmp_path / "IM0001", PatientID="P 7")) == "P 7"
    (tmp_path / "b.dcm").write_text("damaged")
    assert patient_id(save(tmp_path / "a.dcm")) == patient_id(tmp_path / "b.dcm") == ""


def test_pixels_that_are_not_square(tmp_path):
    decoded = ll.read_image(save(tmp_path / "a.dcm", PixelSpacing=[0.2, 0.1]))
    found = measure_lesion(decoded, BOX, None)
    assert found["area_mm2"] == pytest.approx(8 * 6)
    assert found["diameter_mm"] == pytest.approx(10, rel=0.02)
    assert found["perimeter_mm"] == pytest.approx(28, rel=0.04)


@pytest.mark.parametrize("spacing", [[0, 0], [0.1], None])
def test_a_useless_spacing_gives_no_scale(tmp_path, spacing):
    assert ll.read_image(save(tmp_path / "a.dcm", PixelSpacing=spacing)).spacing is None


def test_pixel_spacing_reaches_the_measurements(tmp_path, cli):
    (folder := tmp_path / "d").mkdir()
    save(folder / "a", PixelSpacing=[0.05, 0.05])
    Image.fromarray(PIXELS).save(folder / "b.png")
    for name in "ab":
        Image.fromarray(BOX).save(folder / f"{name}_mask.png")
    command = ["analyze", folder, "--masks", folder, "--no-input-check", "--out", tmp_path]
    assert cli(*command)[0] == 0
    features = ll.extract_features(folder, "abcd", masks=folder)
    for table in (pd.read_csv(tmp_path / "results.csv"), features):
        assert list(table["area_px"]) == [2400, 2400]
        assert list(table["area_mm2"]) == pytest.approx([6, np.nan], nan_ok=True)
    given = ll.analyze(folder / "a", masks=folder, mm_per_pixel=0.1, input_check=False)
    assert given.measurements["area_mm2"] == pytest.approx(24)
