"""What the numbers of rasters and stacks stand for reaches the kernels, and is true of the output.

Each test runs whole and in tiles. GDAL, tifffile and zarr write the inputs and read the outputs.
"""

import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal

import kernbind as kb

pytestmark = pytest.mark.filterwarnings("ignore:::rasterio.*")

SHAPE = (300, 410)
UTM = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 500_000, 0, -30, 4_000_000)}
ADD = kb.Kernel("#bind volume &v float?\n@KERNEL { @v += 1; }")
BELOW = kb.Kernel("#bind volume &v float? apart\n@KERNEL { @v = @v.getAt(@ix, @iy, @iz + 1); }")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=[None, "440KiB"], ids=["whole", "tiled"])
def memory(request):
    return request.param


def hills(dtype="f4"):
    y, x = np.mgrid[: SHAPE[0], : SHAPE[1]]
    return (500 + 200 * np.sin(x / 23) * np.cos(y / 31)).astype(dtype)


def raster(name, heights, mask=None, scale=None, **options):
    height, width = heights.shape
    profile = {**UTM, "count": 1, "dtype": heights.dtype, **options}
    with rasterio.open(name, "w", "GTiff", width, height, **profile) as file:
        file.write(heights, 1)
        if mask is not None:
            file.write_mask(mask)
        if scale:
            file.scales, file.offsets, file.units = scale[:1], scale[1:], ["m"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compress": "zstd", "predictor": 2},
        {"compress": "lerc"},
        {"compress": "lerc_zstd", "dtype": "float32"},
        {"compress": "lerc_deflate", "dtype": "float64"},
        {"compress": "deflate", "predictor": 3, "dtype": "float32", "bigtiff": "yes"},
        {"sparse_ok": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("blocks", [{}, {"tiled": True, "blockxsize": 48, "blockysize": 32}])
def test_geotiffs_of_each_codec(memory, options, blocks):
    heights = hills(options.get("dtype", "i2"))
    heights[:70] = -9999
    raster("in.tif", heights, nodata=-9999, **options, **blocks)
    stats = ADD.run_files("in.tif", "out.tif", memory=memory)
    assert (stats.tiles > 1) == bool(memory)
    with rasterio.open("out.tif") as out:
        assert (out.crs, out.transform, out.nodata) == (UTM["crs"], UTM["transform"], -9999)
        expected = np.where(heights == -9999, heights, heights + 1)
        assert_allclose(out.read(1), expected, rtol=1e-7)
        assert out.dtypes[0] == heights.dtype


@pytest.mark.parametrize("is_internal", [True, False])
def test_a_mask_reaches_the_kernel_and_the_output(memory, is_internal):
    heights, mask = np.full(SHAPE, 100, "f4"), hills() > 450
    heights[~mask] = 0
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_internal):
        raster("in.tif", heights, mask, tiled=True, blockxsize=32, blockysize=32)
    kb.builtin("gaussian").run_files("in.tif", "out.tif", memory=memory)
    with rasterio.open("out.tif") as out:
        assert_array_equal(out.read_masks(1) > 0, mask)
        assert_allclose(out.read(1)[mask], 100, rtol=1e-6)


def test_holes_are_filled_by_writing_valid(memory):
    heights = np.where(hills() > 450, hills(), -9999)
    raster("in.tif", heights, nodata=-9999)
    fill = kb.Kernel("""
        #bind volume &height
        #bind volume &valid
        @KERNEL { if (!@valid && @ix < 200) @height = @valid = 1; }
    """)
    fill.run_files("in.tif", "out.tif", memory=memory)
    heights[:, :200][heights[:, :200] == -9999] = 1
    assert_array_equal(tifffile.imread("out.tif"), heights)


def test_scale_and_offset_stay_until_a_kernel_applies_them(memory, caplog):
    raster("in.tif", hills("i2"), scale=[0.25, -10])
    assert "0.25" in kb.read("in.tif").describe()
    kb.builtin("gaussian").run_files("in.tif", "kept.tif", memory=memory)
    assert not caplog.text
    metres = kb.Kernel("""
        #bind volume &v
        #bind parm scale float name=v:scale
        #bind parm offset float name=v:offset
        @KERNEL { @v = @v * @scale + @offset; }
    """)
    metres.run_files("in.tif", "applied.tif", depth="float", memory=memory)
    with rasterio.open("kept.tif") as kept, rasterio.open("applied.tif") as applied:
        assert (kept.scales, kept.offsets, kept.units) == ((0.25,), (-10,), ("m",))
        assert (applied.scales, applied.offsets) == ((1,), (0,))
        assert_array_equal(applied.read(1), hills("i2") * 0.25 - 10)


def test_a_hillshade_in_degrees_is_that_in_metres(memory, caplog):
    side = 30 / 111_120
    across = side / np.cos(np.radians(60))
    degrees = rasterio.Affine(across, 0, 10, 0, -side, 60 + side * SHAPE[0] / 2)
    raster("degrees.tif", hills(), crs="EPSG:4326", transform=degrees)
    raster("metres.tif", hills())
    for name in ("degrees", "metres"):
        kb.builtin("hillshade").run_files(f"{name}.tif", f"{name}.tif", memory=memory)
    assert not caplog.text
    assert_allclose(tifffile.imread("degrees.tif"), tifffile.imread("metres.tif"), atol=1e-3)
    south, east = np.gradient(hills(), 30)
    lit = (1 + (east + south) / np.sqrt(2)) / np.sqrt(2 + 2 * east**2 + 2 * south**2)
    assert_allclose(tifffile.imread("metres.tif")[1:-1, 1:-1], lit[1:-1, 1:-1], atol=3e-3)
    kb.Kernel("#bind volume &v\n@KERNEL { @v /= @v.voxelsize_x; }").run("degrees.tif")
    assert "degrees, not metres" in caplog.text


@pytest.mark.parametrize(
    ("other", "text"),
    [
        ({}, ""),
        ({"crs": "EPSG:32610"}, "EPSG:32610"),
        ({"transform": rasterio.Affine(30, 0, 500_015, 0, -30, 4_000_000)}, "places"),
    ],
)
def test_rasters_that_do_not_line_up_get_a_note(caplog, other, text):
    raster("a.tif", hills())
    raster("b.tif", hills(), **other)
    kb.Kernel("#bind volume &a\n#bind volume b\n@KERNEL { @a -= @b; }").run("a.tif", "b.tif")
    assert text in caplog.text if text else not caplog.text


def stack(random, shape=(2, 6, 3, 120, 130)):
    return random.integers(0, 4096, shape, "u2")


def below(array, axis):
    return np.take(array, np.arange(array.shape[axis]) + 1, axis, mode="clip")


def test_an_imagej_hyperstack_keeps_its_axes_and_units(memory, random):
    data, metadata = stack(random), {"axes": "TZCYX", "spacing": 2.5, "unit": "um"}
    tifffile.imwrite("in.tif", data, imagej=True, resolution=(4, 4), metadata=metadata)
    assert "2 frames × 6 slices × 3 channels" in kb.read("in.tif").describe()
    BELOW.run_files("in.tif", "out.tif", memory=memory)
    with tifffile.TiffFile("out.tif") as out:
        assert_array_equal(out.asarray(), below(data, 1), strict=True)
        assert (out.series[0].axes, out.pages[0].resolution) == ("TZCYX", (4, 4))
        assert (out.imagej_metadata["spacing"], out.imagej_metadata["unit"]) == (2.5, "um")


@pytest.mark.parametrize("axes", ["TZCYX", "TCZYX", "CTZYX"])
def test_ome_goes_to_zarr_and_back_with_its_voxel_size(memory, random, axes):
    data = stack(random)
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2.0}
    tifffile.imwrite("in.ome.tif", data, photometric="minisblack", metadata={"axes": axes, **sizes})
    BELOW.run_files("in.ome.tif", "out.zarr", memory=memory)
    expected = np.transpose(below(data, axes.index("Z")), [axes.index(own) for own in "TCZYX"])
    group = zarr.open_group("out.zarr")
    (scales,) = group.attrs["ome"]["multiscales"]
    assert [axis["name"] for axis in scales["axes"]] == list("tczyx")
    assert scales["axes"][-1]["unit"] == "micrometer"
    (level,) = scales["datasets"]
    assert level["coordinateTransformations"][0]["scale"][2:] == [2, 0.5, 0.25]
    assert_array_equal(group[level["path"]][:], expected, strict=True)

    again = BELOW.run("out.zarr", memory=memory).result.numpy()
    assert_array_equal(again.reshape(expected.shape), below(expected, 2))
    BELOW.run_files("out.zarr", "again.zarr")
    assert_array_equal(zarr.open_array("again.zarr/0")[:], below(expected, 2))

    ADD.run_files("out.zarr", "back.ome.tif", depth="float")
    with tifffile.TiffFile("back.ome.tif") as back:
        order = [back.series[0].axes.index(own) for own in "TCZYX"]
        assert_array_equal(np.transpose(back.asarray(), order), expected + 1)
        pixels = tifffile.xml2dict(back.ome_metadata)["OME"]["Image"]["Pixels"]
        assert {name: pixels[name] for name in sizes} == sizes


def test_channels_are_joined_for_a_binding_that_takes_them_all(memory, random):
    data = stack(random)
    tifffile.imwrite("in.tif", data, imagej=True, metadata={"axes": "TZCYX"})
    swap = kb.Kernel("#bind volume &v float3\n@KERNEL { @v = @v.zyx; }")
    swap.run_files("in.tif", "out.tif", memory=memory)
    assert_array_equal(tifffile.imread("out.tif"), data[:, :, ::-1], strict=True)


def test_pages_stay_slices_for_a_plain_binding_with_a_note(random, caplog):
    data = stack(random)
    tifffile.imwrite("in.tif", data, imagej=True, metadata={"axes": "TZCYX"})
    kb.Kernel(BELOW.source.replace("apart", "")).run_files("in.tif", "out.tif")
    assert "`apart`" in caplog.text
    pages = below(data.reshape(-1, *data.shape[-2:]), 0)
    assert_array_equal(tifffile.imread("out.tif"), pages.reshape(data.shape))


@pytest.mark.parametrize(
    "options",
    [
        {"zarr_format": 2, "compressors": {"id": "blosc"}},
        {"zarr_format": 2, "compressors": {"id": "zlib", "level": 1}, "order": "F"},
        {"zarr_format": 3},
        {"zarr_format": 3, "shards": (8, 64, 64)},
    ],
    ids=str,
)
def test_zarr_arrays(memory, random, options):
    data = random.random((20, 90, 110), np.float32)
    array = zarr.create_array(
        "in.zarr", shape=data.shape, dtype="f4", chunks=(4, 16, 32), fill_value=7, **options
    )
    array[8:], data[:8], array.attrs["note"] = data[8:], 7, "höhe"
    BELOW.run_files("in.zarr", "out.zarr", memory=memory and "1MiB")
    out = zarr.open_array("out.zarr")
    assert_array_equal(out[:], below(data, 0), strict=True)
    assert out.attrs["note"] == "höhe"


def test_labels_from_bytes_are_not_clipped(memory):
    np.save("in.npy", np.ones(SHAPE, np.uint8))
    label = kb.Kernel("#bind volume m int\n#bind volume &!l int\n@KERNEL { @l = @m * @elemnum; }")
    label.run_files("in.npy", "out.npy", memory=memory)
    assert_array_equal(np.load("out.npy").ravel(), np.arange(np.prod(SHAPE)))


def test_a_stack_has_the_same_values_in_any_format(random):
    data = stack(random, (4, 20, 30))
    tifffile.imwrite("in.tif", data, photometric="minisblack")
    np.save("in.npy", data)
    assert_array_equal(ADD.run("in.tif").result, ADD.run("in.npy").result)


@pytest.mark.parametrize(("corner", "at"), [(None, (155, 109)), ((7, 20), (7, 20))])
def test_a_crop_keeps_its_place(memory, corner, at):
    raster("in.tif", hills())
    params = {"size": (100, 81)} | ({"corner": corner} if corner else {})
    kb.builtin("crop").run_files("in.tif", "out.tif", params=params, memory=memory)
    window = rasterio.windows.Window(*at, 100, 81)
    with rasterio.open("in.tif") as whole, rasterio.open("out.tif") as part:
        assert part.transform == whole.window_transform(window)
        assert_array_equal(part.read(1), whole.read(1, window=window))


def test_normalized_numbers_have_no_scale():
    raster("in.tif", hills("i2"), scale=[0.25, -10])
    kb.builtin("normalize").run_files("in.tif", "out.tif", depth="float")
    with rasterio.open("out.tif") as out:
        assert (out.scales, out.offsets, out.units) == ((1,), (0,), (None,))


@pytest.mark.parametrize(
    ("options", "attributes"),
    [
        ({"zarr_format": 3}, {"_FillValue": -999}),
        ({"zarr_format": 2, "fill_value": -999}, {"_ARRAY_DIMENSIONS": ["y", "x"]}),
    ],
)
def test_xarrays_fill_value_marks_holes(memory, options, attributes):
    heights = np.where(hills() > 450, 100, -999).astype("i2")
    zarr.create_array("in.zarr", data=heights, chunks=(32, 32), attributes=attributes, **options)
    kb.builtin("gaussian").run_files("in.zarr", "out.zarr", memory=memory)
    kb.read("in.zarr").write("copy.zarr")
    for out in map(zarr.open_array, ["out.zarr", "copy.zarr"]):
        assert_array_equal(out[:], heights, strict=True)
        assert out.attrs["_FillValue"] == -999


def test_an_ome_zarr_has_one_unit_and_keeps_its_place_and_labels(caplog):
    units = {"z": "micrometer", "y": "nanometer", "x": "nanometer"}
    axes = [{"name": name, "type": "space", "unit": unit} for name, unit in units.items()]
    steps = [{"type": "scale", "scale": [2, 50, 50]}]
    steps += [{"type": "translation", "translation": [1, 100, 300]}]
    image = {"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": steps}]}
    group = zarr.create_group("in.zarr", attributes={"ome": {"multiscales": [image]}})
    group.create_array("0", data=np.zeros((4, 5, 6), "f4"))
    group.create_group("labels")
    assert "50×50×2000 nm, corner (275, 75, 0)" in kb.read("in.zarr").describe()
    assert "labels" in caplog.text
    ADD.run_files("in.zarr", "out.zarr")
    (level,) = zarr.open_group("out.zarr").attrs["ome"]["multiscales"][0]["datasets"]
    assert_allclose(level["coordinateTransformations"][1]["translation"], [1000, 100, 300])
    with pytest.raises(kb.FileError, match="would lose .*labels"):
        ADD.run_files("in.zarr", "in.zarr")


@pytest.mark.parametrize("name", ["out.tif", "out.zarr"])
def test_a_range_keeps_the_quantity(memory, name):
    raster("in.tif", hills("i2"), scale=[0.25, -10])
    ADD.run_files("in.tif", name, depth=8, range="auto", memory=memory)
    kb.read(name).write("copy.tif")
    with rasterio.open("copy.tif") as out:
        metres = out.read(1) * out.scales[0] + out.offsets[0]
    assert_allclose(metres, (hills("i2") + 1) * 0.25 - 10, atol=0.2)


@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_holes_go_through_zarr(dtype):
    raster("in.tif", np.where(hills() > 450, 100, -999).astype(dtype), nodata=-999)
    ADD.run_files("in.tif", "out.zarr")
    ADD.run_files("out.zarr", "back.tif")
    with rasterio.open("back.tif") as back:
        assert_array_equal(back.read_masks(1) > 0, hills() > 450)


@pytest.mark.parametrize("size", [(100, 81), SHAPE[::-1]])
@pytest.mark.parametrize("holes", [{"mask": hills() > 450}, {"nodata": 0}], ids=["mask", "nodata"])
def test_a_crop_keeps_its_holes(memory, caplog, size, holes):
    raster("in.tif", np.where(hills() > 450, hills(), 0).astype("i2"), **holes)
    params = {"size": size, "corner": (350, 20)}
    kb.builtin("crop").run_files("in.tif", "out.tif", params=params, memory=memory and "2MiB")
    expected = np.pad(hills() > 450, (0, 500))[20:, 350:][: size[1], : size[0]]
    with rasterio.open("out.tif") as part:
        assert_array_equal(part.read_masks(1) > 0, expected)
    assert not [record for record in caplog.records if record.name == "kernbind"]


def test_several_images_in_one_file_are_told_of(random, caplog):
    with tifffile.TiffWriter("in.ome.tif") as file:
        for _ in range(2):
            file.write(stack(random, (5, 20, 30)), metadata={"axes": "ZYX"})
    assert kb.read("in.ome.tif").shape == (10, 20, 30) and "2 images" in caplog.text


def test_a_column_with_thousands_is_numbers_and_one_of_text_is_not_overwritten(tmp_path):
    (tmp_path / "in.csv").write_text('price,town\n"1,200.25",Ulm\n980,Hof\n')
    double = "#bind detail &{0} float\n@KERNEL {{ @{0}.setAt(1, 2 * @{0}(0)); }}"
    assert list(kb.Kernel(double.format("price")).run("in.csv")["price"].numpy()) == [
        1200.25,
        2400.5,
    ]
    with pytest.raises(kb.BindingError, match="town"):
        kb.Kernel(double.format("town")).run("in.csv")


@pytest.mark.parametrize("bands", [1, 3, 7, 12])
def test_the_binding_that_is_suggested_works(random, bands):
    cells = random.random((20, 30, bands), np.float32).squeeze()
    tifffile.imwrite("in.tif", cells, photometric="minisblack", planarconfig="contig")
    line = "#bind" + kb.read("in.tif").describe().split("#bind")[1]
    name = line.split()[2]
    kernel = kb.Kernel(f"{line}\n#bind volume &!n int\n@KERNEL {{ @n = @{name}.tuplesize; }}")
    assert_array_equal(kernel.run("in.tif")["n"].numpy(), np.full((20, 30), bands))
