"""Files that other programs wrote are read as those programs read them, and go back unharmed."""

import nrrd
import numpy as np
import OpenEXR
import pytest
import rasterio
import tifffile
import trimesh
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from PIL import Image, ImageCms, ImageOps

import kernbind as kb

SHAPE = (37, 45)


def noise(dtype, *shape):
    values = np.random.default_rng(7).random(shape)
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        values *= min(np.iinfo(dtype).max, 2**50)
    return (values > 0.5 if dtype.kind == "b" else values).astype(dtype)


def waves():
    y, x = np.mgrid[: SHAPE[0], : SHAPE[1]]
    bands = [128 + 90 * np.sin(x / across + y / 17) for across in (11, -19, 13, 29)]
    return Image.fromarray(np.dstack(bands).astype(np.uint8))


@pytest.fixture
def file(tmp_path):
    return lambda extension: tmp_path / f"höhe 높이.{extension}"


def copied(path):
    copy = path.with_stem("copy")
    kb.read(path).write(copy)
    return copy


@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "i4", ">i8", "u8", "f2", ">f4", "f8"])
def test_numpy_in_fortran_order(file, dtype):
    array = np.asfortranarray(noise(dtype, 3, 5, 7))
    np.save(file("npy"), array)
    assert_array_equal(kb.read(file("npy")), array)
    back = np.load(copied(file("npy")))
    assert_array_equal(back, array.astype(array.dtype.newbyteorder("=")), strict=True)


@pytest.mark.parametrize(
    ("extension", "mode"),
    [("png", mode) for mode in ("1", "P", "LA")] + [("tif", mode) for mode in ("1", "P", "PA")],
)
def test_pillow_palettes_and_single_bits(file, extension, mode):
    source = waves() if "A" in mode else waves().convert("RGB")
    source.convert(mode).save(file(extension))
    with Image.open(file(extension)) as first, Image.open(copied(file(extension))) as back:
        assert_array_equal(back.convert("RGBA"), first.convert("RGBA"))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_keeps_its_tags_and_stands_upright(file, orientation):
    exif = Image.Exif()
    exif.update({274: orientation, 271: "Maker"})
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    waves().convert("RGB").save(file("jpg"), exif=exif, icc_profile=profile, dpi=(300, 300))
    with Image.open(file("jpg")) as first, Image.open(copied(file("jpg"))) as back:
        assert_allclose(kb.read(file("jpg")), np.int16(ImageOps.exif_transpose(first)), atol=4)
        assert dict(back.getexif()) == {274: 1, 271: "Maker"}
        assert (back.info["icc_profile"], back.info["dpi"]) == (profile, (300, 300))


def test_cmyk_is_converted_with_a_warning(file, caplog):
    waves().convert("RGB").convert("CMYK").save(file("jpg"))
    with Image.open(file("jpg")) as first:
        assert_allclose(kb.read(file("jpg")), np.int16(first.convert("RGB")), atol=4)
    assert "CMYK" in caplog.text


@pytest.mark.parametrize(("extension", "tolerance"), [("png", 0), ("tif", 0), ("jpg", 6)])
def test_a_picture_large_enough_for_several_threads(file, extension, tolerance):
    pixels = np.array(waves().convert("RGB").resize((1201, 1003), Image.Resampling.BICUBIC))
    tifffile.imwrite(file("tif"), pixels, compression="zlib")
    kb.read(file("tif")).write(file(extension))
    with Image.open(file(extension)) as back:
        assert_allclose(back, np.int16(pixels), rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("dtype", "shape", "options"),
    [
        ("u2", SHAPE, {"byteorder": ">", "bigtiff": True, "compression": "zlib", "predictor": 2}),
        ("f2", (*SHAPE, 3), {"photometric": "rgb", "tile": (16, 16)}),
        ("u2", (*SHAPE, 5), {"photometric": "rgb", "planarconfig": "contig"}),
        ("f4", SHAPE, {"photometric": "miniswhite"}),
        ("i2", SHAPE, {"photometric": "miniswhite"}),
        ("u2", (6, *SHAPE), {"imagej": True}),
        ("u1", (6, *SHAPE), {"imagej": True, "colormap": noise("u2", 3, 256)}),
        ("u2", (6, *SHAPE), {"ome": True, "compression": "zlib"}),
    ],
)
def test_tifffile(file, dtype, shape, options):
    array = noise(dtype, *shape)
    tifffile.imwrite(file("tif"), array, **options)
    assert_array_equal(kb.read(file("tif")), array, strict=True)
    assert_array_equal(tifffile.imread(copied(file("tif"))), array, strict=True)


def test_white_at_zero_is_read_as_it_looks_and_saved_as_it_came(file):
    array = noise("u2", *SHAPE)
    tifffile.imwrite(file("tif"), array, photometric="miniswhite")
    assert_array_equal(kb.read(file("tif")), 65535 - array)
    with tifffile.TiffFile(copied(file("tif"))) as back:
        assert back.pages[0].photometric == tifffile.PHOTOMETRIC.MINISWHITE
        assert_array_equal(back.asarray(), array)


def test_planes_lose_the_description_of_their_shape(file):
    array = noise("u1", 3, *SHAPE)
    tifffile.imwrite(file("tif"), array, photometric="rgb", planarconfig="separate")
    with tifffile.TiffFile(copied(file("tif"))) as back:
        assert not back.is_shaped
        assert_array_equal(back.asarray(), np.moveaxis(array, 0, -1))


def test_a_stack_is_one_run_of_bytes_as_imagej_expects(file):
    array = noise("u1", 6, *SHAPE)
    tifffile.imwrite(file("tif"), array, imagej=True)
    assert array.tobytes() in copied(file("tif")).read_bytes()


@pytest.mark.parametrize("imagej", [False, True])
def test_slices_without_pages_are_read(file, imagej):
    stack = noise("u2", 6, *SHAPE)
    tifffile.imwrite(file("tif"), stack, imagej=imagej, truncate=True)
    assert_array_equal(kb.read(file("tif")), stack, strict=True)


def save_raster(path, bands, **options):
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 4, 5e5, 3, -30, 4e6)}
    count, height, width = bands.shape
    size = {"count": count, "height": height, "width": width, "dtype": bands.dtype}
    with rasterio.open(path, "w", **{"driver": "GTiff", **place, **size, **options}) as raster:
        raster.write(bands)
        raster.scales = [0.1] * count


def raster_facts(path):
    with rasterio.open(path) as raster:
        facts = (raster.crs, raster.transform, raster.nodata, raster.colorinterp, raster.scales)
        return repr(facts), raster.read(), raster.read_masks()


@pytest.mark.parametrize(
    ("dtype", "count", "options"),
    [
        ("f4", 1, {"nodata": np.nan, "driver": "COG"}),
        ("f4", 1, {"nodata": float(np.finfo("f4").min), "compress": "lzw", "predictor": 3}),
        ("i2", 6, {"nodata": -32768, "interleave": "band", "tiled": True}),
        ("u1", 4, {"nodata": 0, "photometric": "RGB", "alpha": "NO"}),
    ],
)
def test_gdal(file, dtype, count, options):
    bands = noise(dtype, count, *SHAPE)
    bands[:, 3:9, 4:20] = options["nodata"]
    save_raster(file("tif"), bands, **options)
    assert_equal(raster_facts(copied(file("tif"))), raster_facts(file("tif")))


def test_a_range_treats_near_infrared_like_the_other_bands(file):
    bands = noise("u1", 4, *SHAPE)
    save_raster(file("tif"), np.uint16(bands) * 5, photometric="RGB", alpha="NO")
    kb.read(file("tif")).write(file("tif"), depth=8, range=(0, 5 * 255 / 65535))
    assert_array_equal(raster_facts(file("tif"))[1], bands)


def test_a_raster_that_cannot_be_read_says_why(file):
    save_raster(file("tif"), np.zeros((1, *SHAPE), np.float32), compress="lzma")
    with pytest.raises(kb.FileError, match="LZMA .* not supported"):
        kb.read(file("tif"))


@pytest.mark.parametrize("encoding", ["raw", "gzip"])
def test_pynrrd(file, encoding):
    array = noise(">i2", 91, 83, 79)
    place = {"space directions": np.diag([0.5, 0.5, 2]), "space origin": [1, 2, 3]}
    header = {"encoding": encoding, "space": "left-posterior-superior", "note": "a: b", **place}
    nrrd.write(str(file("nrrd")), array, dict(header))
    assert_array_equal(kb.read(file("nrrd")), array.T)
    back, back_header = nrrd.read(str(copied(file("nrrd"))))
    assert_array_equal(back, array)
    assert_equal({key: back_header[key] for key in header}, header)


@pytest.mark.parametrize("compression", ["ZIP", "PIZ", "PXR24", "B44"])
def test_openexr_layers(file, compression):
    def channels(path):
        with OpenEXR.File(str(path), separate_channels=True) as picture:
            return {name: channel.pixels.copy() for name, channel in picture.channels().items()}

    layers = dict(zip("RGBA", noise("f2", 4, *SHAPE), strict=True))
    layers |= {"View Layer.Depth.Z": noise("f4", *SHAPE), "id": noise("u4", *SHAPE)}
    header = {"compression": getattr(OpenEXR, f"{compression}_COMPRESSION")}
    OpenEXR.File(header, layers).write(str(file("exr")))
    assert_equal(channels(copied(file("exr"))), channels(file("exr")))


@pytest.mark.parametrize(
    ("extension", "options"), [("obj", {}), ("ply", {}), ("ply", {"encoding": "ascii"})]
)
def test_trimesh(file, extension, options):
    ball = trimesh.creation.icosphere(1)
    ball.visual.vertex_colors = noise("u1", len(ball.vertices), 3)
    ball.export(file(extension), **options)
    assert_allclose(kb.read(file(extension))["P"], ball.vertices, atol=1e-7)
    back = trimesh.load(copied(file(extension)), process=False)
    assert_allclose(back.vertices, ball.vertices, atol=1e-7)
    assert_array_equal(back.faces, ball.faces)
    assert_array_equal(back.visual.vertex_colors, ball.visual.vertex_colors)
