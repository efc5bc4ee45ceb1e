"""`wengert predict` on pictures: each must score as the array of the pixels that it shows."""

import json
import os
import random
import unittest
import zlib
from pathlib import Path

from fake_data import write_files
from harness import ToolTest
from picture_files import (
    GREY,
    GREY_ALPHA,
    PALETTE,
    RGBA,
    chunk,
    exif,
    jpeg,
    png,
    png_of_lines,
    scan,
    segment,
)
from tensor_files import npy, stripes, write_stripes

SAMPLES = Path(__file__).with_name("samples")
HEIGHT, WIDTH = 9, 10  # of the samples' models
ADOBE_MARKER = segment(0xEE, b"Adobe\0\x64" + bytes(5))  # says that the components are not luma


def noise(channels, levels=256):
    draw = random.Random(channels).randrange
    return [[[draw(levels) for _ in range(channels)] for _ in range(WIDTH)] for _ in range(HEIGHT)]


def mapped(rows, function):
    return [[function(*pixel) for pixel in row] for row in rows]


def stored_as(orientation, rows):
    """EXIF says where the stored first row and first column are in the upright picture."""
    first_row = ["top", "top", "bottom", "bottom", "left", "right", "right", "left"]
    first_column = ["left", "right", "right", "left", "top", "top", "bottom", "bottom"]
    if first_row[orientation - 1] in ("left", "right"):
        rows = list(zip(*rows))
    if first_row[orientation - 1] in ("bottom", "right"):
        rows = rows[::-1]
    is_backwards = first_column[orientation - 1] in ("bottom", "right")
    return [row[::-1] if is_backwards else row for row in rows]


class PictureTest(ToolTest):
    model = SAMPLES / "mlp.safetensors"

    def assert_scores_alike(self, *files):
        output = self.wengert("predict", self.model, *files, "--json").stdout
        want, *others = json.loads(output)["predictions"]
        for other in others[: len(files) - 1]:
            for a, b in zip(other["scores"], want["scores"]):
                self.assertAlmostEqual(a, b, delta=1e-4, msg=other["input"])

    def assert_show(self, rows, **pictures):
        shape = [1, len(rows[0][0]), len(rows), len(rows[0])]
        planes = [pixel[c] for c in range(shape[1]) for row in rows for pixel in row]
        write_files(self.folder, {"want.npy": npy(shape, planes), **pictures})
        self.assert_scores_alike("want.npy", *pictures)

    def assert_not_read(self, picture, *phrases):
        write_files(self.folder, {"picture": picture})
        self.assert_refused(["predict", self.model, "picture"], *phrases)


class FormatsTest(PictureTest):
    def test_another_format_is_named_beside_those_that_are_read(self):
        starts = {"BMP": b"BM", "WebP": b"RIFF....WEBP", "GIF": b"GIF89a", "TIFF": b"II*\0"}
        for name, start in {**starts, "HEIC": b"\0\0\0\x18ftypheic", "PPM": b"P6\n"}.items():
            self.assert_not_read(start + bytes(60), name, "PNG and JPEG")
        write_files(self.folder, {"page.JPG": b"<!DOCTYPE html>"})
        self.assert_refused(["predict", self.model, "page.JPG"], "unknown format", "PNG and JPEG")

    def test_a_build_without_decoders_says_so(self):
        self.command = os.environ["WENGERT_BARE"]
        self.assert_not_read(png(noise(3)), "libpng-dev")


@unittest.skipUnless(os.environ["WENGERT_HAS_PICTURES"], "built without the decoders")
class DecodingTest(PictureTest):
    def test_a_picture_is_cropped_and_scaled(self):
        rows, border = noise(3), 5 * [(255, 0, 0)]
        large = [[pixel for pixel in row for _ in range(3)] for row in rows for _ in range(3)]
        wide = [[*border, *row, *border] for row in large]
        tall = [6 * border, *large, 6 * border]
        self.assert_show(rows, same=png(rows), wide=png(wide), tall=png(tall))

    def test_a_cell_may_cover_parts_of_pixels(self):
        halves = [[(40, 40, 40), (200, 200, 200)]] * 2
        self.assert_show([5 * [(40, 40, 40)] + 5 * [(200, 200, 200)]] * 9, small=png(halves))
        columns = [[3 * [90 * (x % 3)] for x in range(15)]] * 14  # a cell is 1.5 pixels wide
        self.assert_show([5 * [(30, 30, 30), (150, 150, 150)]] * 9, thirds=png(columns))

    def test_all_sixteen_bits_count(self):
        rows = noise(3, 65536)
        want = mapped(rows, lambda *pixel: [n / 257 for n in pixel])
        self.assert_show(
            want, deep=png(rows, depth=16), passes=png(rows, depth=16, interlaced=True)
        )

    def test_few_bits_and_palettes(self):
        rows, greys = noise(1, 4), chunk(b"PLTE", bytes(85 * (i // 3) for i in range(12)))
        self.assert_show(
            mapped(rows, lambda n: 3 * [85 * n]),
            grey=png(rows, GREY, 2),
            passes=png(rows, GREY, 2, interlaced=True),
            palette=png(rows, PALETTE, 4, before=greys),
        )

    def test_transparent_parts_show_a_white_ground(self):
        rows = noise(4)
        want = mapped(rows, lambda *pixel: [255 - (255 - n) * pixel[3] / 255 for n in pixel[:3]])
        self.assert_show(want, colour=png(rows, RGBA))
        ink, clear_first = noise(1, 2), chunk(b"PLTE", bytes(6)) + chunk(b"tRNS", b"\0")
        self.assert_show(
            mapped(ink, lambda n: 3 * [255 - 255 * n]),
            alpha=png(mapped(ink, lambda n: [0, 255 * n]), GREY_ALPHA),
            palette=png(ink, PALETTE, before=clear_first),
        )

    def test_white_ink_on_nothing_is_refused(self):
        white_ink = mapped(noise(1), lambda n: [255, n])
        self.assert_not_read(png(white_ink, GREY_ALPHA), "blank", "opaque background")
        white = mapped(white_ink, lambda *_: 3 * [255])
        self.assert_show(white, opaque=png(white))

    def test_every_orientation_comes_out_upright(self):
        rows, pictures = noise(3), {}
        xmp = segment(0xE1, b"http://ns.adobe.com/xap/1.0/\0")
        for orientation in range(1, 9):
            stored, tiff = stored_as(orientation, rows), exif(orientation, "<>"[orientation % 2])
            markers = ADOBE_MARKER + xmp + segment(0xE1, b"Exif\0\0" + tiff)
            pictures[f"jpeg{orientation}"] = jpeg(stored, markers)
            pictures[f"early{orientation}"] = png(stored, before=chunk(b"eXIf", tiff))
            pictures[f"late{orientation}"] = png(stored, after=chunk(b"eXIf", tiff))
        self.assert_show(rows, unknown=png(rows, before=chunk(b"eXIf", exif(9))), **pictures)

    def test_a_jpeg_is_read_as_another_decoder_reads_it(self):
        self.assert_scores_alike(SAMPLES / "picture.jpg", SAMPLES / "images.npy")

    def test_a_grey_jpeg(self):
        self.assert_show(mapped(noise(1), lambda n: 3 * [n]), grey=jpeg(noise(1)))

    def test_cmyk_with_and_without_adobes_marker(self):
        inks = mapped(noise(4), lambda c, m, y, k: [c // 5 * 5, m // 5 * 5, y // 5 * 5, k % 5 * 51])
        want = mapped(inks, lambda *ink: [(255 - n) * (255 - ink[3]) / 255 for n in ink[:3]])
        inverted = mapped(inks, lambda *ink: [255 - n for n in ink])
        self.assert_show(want, plain=jpeg(inks), adobe=jpeg(inverted, ADOBE_MARKER))

    def test_missing_pixels_are_not_made_up(self):
        rows = noise(3)
        whole = jpeg(rows)
        for picture in (jpeg(rows, scans=0), jpeg(rows, scans=2), whole[:-40] + whole[-2:]):
            self.assert_not_read(picture, "picture is damaged")
        for picture in (whole[:-40], png(rows)[:60], png_of_lines(bytes(11), (10, 9))):
            self.assert_not_read(picture, "picture is damaged")

    def test_a_jpeg_may_not_have_endless_scans(self):
        endless = jpeg(noise(3))[:-2] + 500 * scan(noise(3), 0) + b"\xff\xd9"
        self.assert_not_read(endless, "more than 500 scans")

    def test_a_png_may_not_inflate_past_its_header(self):
        self.assert_not_read(png_of_lines(bytes(1 << 22), (10, 9)), "Too much image data")

    def test_chunks_that_are_not_needed_cannot_fail(self):
        extras = chunk(b"iCCP", b"bad\0\0") + chunk(b"zTXt", b"a\0\0" + zlib.compress(bytes(10**7)))
        extras += chunk(b"iTXt", bytes(9 * 10**6))  # an editor's history
        self.assert_show(noise(3), extras=png(noise(3), before=extras))

    def test_a_scan_of_35_million_pixels_is_read(self):
        black_and_white = b"\0" + 310 * b"\0" + 310 * b"\xff"
        page = png_of_lines(7016 * black_and_white, (4960, 7016), depth=1)
        self.assert_show([5 * [(0, 0, 0)] + 5 * [(255, 255, 255)]] * 9, page=page)

    def test_a_picture_past_the_limit_is_refused_by_its_header(self):
        vast = bytearray(jpeg(noise(3)))
        sizes_at = vast.index(b"\xff\xc0") + 5
        vast[sizes_at : sizes_at + 4] = 2 * (20000).to_bytes(2, "big")
        for picture in (vast, png_of_lines(b"", (20000, 20000)), png_of_lines(b"", (2**31 - 1, 1))):
            self.assert_not_read(picture, "the limit is 200 million", "scale it down")

    def train(self, model, channels, scale=None):
        shape = (channels, HEIGHT, WIDTH)
        write_stripes(self.folder / "data", shape=shape, test_count=0)
        if scale:
            pixels = list(map(scale, stripes(90, shape, "train")[0]))
            write_files(self.folder / "data", {"x_train.npy": npy([90, *shape], pixels)})
        self.wengert("train", "--data", "data", "--model", "mlp", "--hidden", "8", "--save", model)
        self.model = model

    def test_a_picture_gets_the_channels_of_the_model(self):
        self.train("grey", 1)
        want = mapped(noise(3), lambda r, g, b: [0.299 * r + 0.587 * g + 0.114 * b])
        self.assert_show(want, colour=png(noise(3)))
        self.train("with-alpha", 4)
        self.assert_show(noise(4), alpha=png(noise(4), RGBA))

    def test_a_picture_is_scaled_as_the_training_images_were(self):
        self.train("unit", 3, lambda n: n / 255)
        self.assert_show(mapped(noise(3), lambda *pixel: [n / 255 for n in pixel]), a=png(noise(3)))
        self.train("signed", 3, lambda n: n / 255 - 1)
        self.assert_not_read(png(noise(3)), "scaled as they were")
