import io
import subprocess
import sys
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from draw import draw_lesion
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

from lesionlab.core.errors import UnreadableImageError
from lesionlab.images import limits
from lesionlab.images.decode import read_image, read_mask
from lesionlab.images.geometry import to_stored

PIXELS, MASK = draw_lesion(0, size=(60, 80))
KINDS = ["JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "GIF", "JPEG2000", "PPM"]


def saved(picture, kind, **options):
    picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def distance(found, expected=PIXELS):
    assert found.shape == expected.shape
    return np.abs(found.astype(int) - expected).mean()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "TIFF", "WEBP", "MPO"])
def test_formats(kind):
    assert (
        distance(
            read_image(saved(PIXELS, kind, **({} if kind == "TIFF" else {"quality": 95}))).image
        )
        < 3
    )


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations_come_out_as_a_viewer_shows_them(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = saved(to_stored(PIXELS, orientation), kind, exif=exif)
    decoded = read_image(content)
    assert decoded.size == (60, 80)
    assert distance(decoded.image) < 5
    assert (
        distance(
            decoded.image, np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
        )
        == 0
    )
    assert read_image(content, at_least=(30, 40)).image.shape == (30, 40, 3)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_mask_is_upright_beside_a_turned_image(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    image = read_image(saved(to_stored(PIXELS, orientation), "JPEG", exif=exif))
    Image.fromarray(MASK).save(tmp_path / "upright.png")
    Image.fromarray(to_stored(MASK, orientation)).save(tmp_path / "tagged.png", exif=exif)
    Image.fromarray(to_stored(MASK, orientation)).save(tmp_path / "stored.png")
    # Only a quarter turn shows, by its shape, that an untagged mask is in the stored frame.
    for name in ["upright", "tagged", *(["stored"] if orientation > 4 else [])]:
        assert (read_mask(tmp_path / f"{name}.png", image) == MASK).all()


def test_large_jpegs_are_decoded_small():
    decoded = read_image(saved(cv2.resize(PIXELS, (2400, 1800)), "JPEG"), at_least=(224, 288))
    assert (decoded.image.shape, decoded.size) == ((225, 300, 3), (1800, 2400))


@pytest.mark.parametrize("scale", [257, 16.06])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_sixteen_and_twelve_bits_keep_their_brightness(scale, suffix):
    deep = (PIXELS * float(scale)).astype(np.uint16)
    assert distance(read_image(cv2.imencode(suffix, deep[..., ::-1])[1].tobytes()).image) < 1
    assert (
        distance(
            read_image(cv2.imencode(suffix, deep[..., 0])[1].tobytes()).image[..., 1],
            PIXELS[..., 0],
        )
        < 1
    )


def test_float_tiffs():
    assert (
        distance(
            read_image(saved(np.float32(PIXELS[..., 0] / 255), "TIFF")).image[..., 0],
            PIXELS[..., 0],
        )
        < 1
    )
    assert (
        distance(
            read_image(
                cv2.imencode(
                    ".tif", np.float32(PIXELS[..., ::-1] / 255), [cv2.IMWRITE_TIFF_COMPRESSION, 1]
                )[1].tobytes()
            ).image
        )
        < 1
    )


@pytest.mark.parametrize(
    ("mode", "kind"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("P", "PNG"), ("RGBA", "PNG")]
)
def test_colour_modes(mode, kind):
    picture = Image.fromarray(PIXELS).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert distance(read_image(saved(picture, kind)).image) < 4


def test_transparency_is_composited():
    assert (read_image(saved(np.zeros((4, 4, 4), np.uint8), "PNG")).image == 255).all()


def test_profiles_are_applied_and_damaged_ones_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    assert (
        distance(read_image(saved(PIXELS[..., ::-1].copy(), "PNG", icc_profile=swapped)).image) < 1
    )
    assert distance(read_image(saved(PIXELS, "PNG", icc_profile=b"damaged")).image) == 0


@pytest.mark.parametrize(
    "stored", [MASK, MASK.astype(np.uint8), MASK * np.uint8(255), MASK * np.uint16(65535)]
)
def test_mask_encodings(tmp_path, stored):
    Image.fromarray(stored).save(tmp_path / "mask.png")
    assert (read_mask(tmp_path / "mask.png") == MASK).all()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"some text", "not a JPEG"),
        (saved(PIXELS, "JPEG")[:-200], "incomplete"),
        (saved(PIXELS, "PNG")[:900], "incomplete"),
    ],
    ids=["empty", "text", "short jpeg", "short png"],
)
def test_bad_files_give_their_reason(content, reason):
    with pytest.raises(UnreadableImageError, match=reason):
        read_image(content)


def test_too_many_pixels_are_refused_before_decoding():
    with pytest.raises(UnreadableImageError, match="120 megapixels"):
        read_image(saved(Image.new("1", (12_000, 11_000)), "PNG")[:200])


@given(st.sampled_from(KINDS), st.floats(0.01, 0.95))
def test_a_truncated_file_is_refused_and_never_half_read(kind, share):
    content = saved(PIXELS, kind)
    with pytest.raises(UnreadableImageError, match=r"incomplete|not a JPEG"):
        read_image(content[: int(len(content) * share)])


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_can_be_decoded_small(kind):
    small = read_image(saved(PIXELS, kind), at_least=(30, 40))
    assert small.size == (60, 80)
    assert distance(small.image, cv2.resize(PIXELS, (40, 30), interpolation=cv2.INTER_AREA)) < 4


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [slice(None), 0])
@pytest.mark.parametrize(("dimmed", "noise"), [(5, 1), (10, 1), (20, 0)])
def test_a_dim_sixteen_bit_image_stays_dim(suffix, channels, dimmed, noise):
    dim = (PIXELS // dimmed)[..., channels]
    content = cv2.imencode(suffix, dim * np.uint16(257) + np.uint16(noise))[1].tobytes()
    decoded = read_image(content)
    assert (decoded.image[..., ::-1][..., channels] == dim).all() and not decoded.notes


def test_twelve_bits_are_said_to_be_assumed_and_a_stated_depth_is_used():
    grey = PIXELS[..., 0].astype(np.uint16)
    assert "12-bit" in read_image(saved(grey * 16, "PNG")).notes[0]
    stated = read_image(saved(grey * 64, "TIFF", tiffinfo={281: 16383}))
    assert distance(stated.image[..., 0], grey) < 1 and not stated.notes


@pytest.mark.parametrize("error", [MemoryError(), OSError("out of memory when reading image file")])
def test_a_lack_of_memory_is_not_called_damage(monkeypatch, error):
    content = saved(PIXELS, "PNG")
    monkeypatch.setattr("PIL.PngImagePlugin.PngImageFile.load", Mock(side_effect=error))
    with pytest.raises(UnreadableImageError, match="not enough memory"):
        read_image(content)


def test_importing_the_decoder_leaves_pillows_warnings_on():
    code = "import warnings, lesionlab.images.decode; print(warnings.filters)"
    assert b"PIL" not in subprocess.check_output([sys.executable, "-c", code])


def dicom():
    pydicom = pytest.importorskip("pydicom")
    record = pydicom.Dataset()
    record.SOPClassUID, record.SOPInstanceUID = "1.2.840.10008.5.1.4.1.1.77.1.7", "1.2.3"
    record.set_pixel_data(
        pydicom.pixels.convert_color_space(PIXELS, "RGB", "YBR_FULL"), "YBR_FULL", 8
    )
    record.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def heic():
    pytest.importorskip("pillow_heif").register_heif_opener()
    return saved(PIXELS, "HEIF", quality=95)


@pytest.mark.parametrize("make", [dicom, heic])
def test_optional_formats_and_their_missing_extra(make, monkeypatch):
    content = make()
    assert distance(read_image(content).image) < 3
    monkeypatch.setattr(limits, "find_spec", lambda _: None)
    with pytest.raises(UnreadableImageError, match=f"the {make.__name__} extra"):
        read_image(content)
