"""The page that `train --report` writes."""

import base64
import json
import re
import struct
from html.parser import HTMLParser

from fake_data import write_files
from harness import USAGE, ToolTest
from tensor_files import npy, stripes, write_stripes

NAMES = ["<script>alert(1)</script>", "' onclick='x", "&amp; é"]
# These sections have tests of their own, and cover only the steps since a run was resumed.
LAYERS = r"(?s)<section id='(layers|activations|graph)'>.*?</section>"


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.open, self.elements, self.source = [], [], file.read_text()
        self.feed(self.source)
        assert not self.open
        self.elements, self.source = [], re.sub(LAYERS, "", self.source)
        self.feed(self.source)
        assert not self.open

    def handle_starttag(self, tag, attrs):
        self.elements.append({"tag": tag, "text": "", **dict(attrs)})
        if tag not in ("meta", "img"):
            self.open.append(self.elements[-1])

    def handle_endtag(self, tag):
        assert self.open.pop()["tag"] == tag

    def handle_data(self, data):
        if self.open:
            self.open[-1]["text"] += data

    def all(self, tag, part="text"):
        return [element[part] for element in self.elements if element["tag"] == tag]


def planes_of(source):
    """A picture's pixels, channels first."""
    bitmap = base64.b64decode(source.removeprefix("data:image/bmp;base64,"), validate=True)
    size, start, width, height = struct.unpack_from("<2xI4xI4xII", bitmap)
    assert size == len(bitmap)
    row = (3 * width + 3) // 4 * 4
    places = [y * row + 3 * x for y in reversed(range(height)) for x in range(width)]
    return [bitmap[start + place + color] for color in (2, 1, 0) for place in places]


class ReportTest(ToolTest):
    def report(self, flags):
        words = ["train", "--data", ".", "--report", "page.html", "--save", "model", *flags.split()]
        self.wengert(*words)
        page = Page(self.folder / "page.html")
        self.assertNotRegex(re.sub("base64,[^']*", "", page.source), r"\b(nan|inf)\b|https?:")
        return page

    def test_the_page_shows_the_run_and_names_stay_text(self):
        write_stripes(self.folder, shape=(3, 6, 7))
        pixels, labels = stripes(30, (3, 6, 7), "test")
        labels[1] = labels[4] = labels[5] = 0
        files = {"y_test.npy": npy([30], labels), "classes.txt": "\n".join(NAMES).encode()}
        write_files(self.folder, files)
        page = self.report("--model two-layer --hidden 9 --epochs 20")

        self.assertEqual(page.all("th"), ["", *NAMES, "correct", *NAMES])
        self.assertEqual(page.all("script"), [])
        self.assertFalse(any("onclick" in element for element in page.elements))
        cells = "10 2 1 76.9% 0 8 0 100.0% 0 0 9 100.0%"
        self.assertEqual(page.all("td"), cells.split())
        self.assertEqual(page.all("b")[0], "90.0%")
        self.assertEqual(page.all("b")[3:5], ["20", f"{127 * 9 + 10 * 3:,}"])
        self.assertEqual(len(page.all("circle")), 4 * 20)

        answers = json.loads(self.wengert("predict", "model", "x_test.npy", "--json").stdout)
        worst = sorted([1, 4, 5], key=lambda i: -max(answers["predictions"][i]["probabilities"]))
        pictures = [planes_of(source) for source in page.all("img", "src")]
        self.assertEqual(pictures[:3], [pixels[126 * i : 126 * (i + 1)] for i in worst])
        self.assertEqual(len(pictures), 3 + 9)

        self.wengert("train", "--resume", "model", "--report", "again.html")
        self.assertEqual(Page(self.folder / "again.html").source, page.source)

    def test_one_epoch_of_a_convnet_with_nothing_held_back(self):
        write_stripes(self.folder, shape=(5, 5), test_count=0)
        page = self.report("--model convnet --hidden 4 --epochs 1 --validation 0")
        self.assertIn("The training samples", page.source)
        self.assertEqual(len(planes_of(page.all("img", "src")[-1])), 27)

    def test_a_table_of_many_classes_that_learns_nothing(self):
        files = {"x_train.npy": npy([100, 2], [1] * 200)}
        write_files(self.folder, {**files, "y_train.npy": npy([100], [*range(25)] * 4)})
        page = self.report("--model two-layer --hidden none --init-scale 0 --lr 1e-30 --epochs 2")
        self.assertEqual((len(page.all("rect")), page.all("td")), (20, []))

    def test_a_bad_path_fails_before_the_run(self):
        self.assert_refused(["train", "--report", "nowhere/page.html"], "cannot write")
        for model in ("a", "./a", self.folder / "a"):
            words = ["train", "--report", "a", "--save", model]
            self.assert_refused(words, "overwrite", status=USAGE)
