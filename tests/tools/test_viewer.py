"""Drives the viewer's page in headless Chromium."""

import html
import itertools
import re
import unittest

from browser import CHROMIUM, LAPTOP, PHONE, Browser
from harness import ROOT, ToolTest

K = 0.19661193324148185
# The gate's nodes in the order of the tape, with their values and gradients to two places.
GATE = [
    ("#5", "-2.00", "0.20"),
    ("#6", "6.00", "0.20"),
    ("#7", "4.00", "0.20"),
    ("#8", "1.00", "0.20"),
    ("#10", "-1.00", "-0.20"),
    ("#11", "0.37", "-0.53"),
    ("#13", "1.37", "-0.53"),
    ("f =", "0.73", "1.00"),
]
FAN_OUT = ["grad", "x * y + square(x)", "x=3", "y=-4"]
LECTURE = ["grad", "q = W @ x; sum(square(q))", "W=[[0.1,0.5],[-0.3,0.8]]", "x=[0.2,0.4]"]


def overlap(a, b):
    return all(
        a[low] < b[high] and b[low] < a[high]
        for low, high in [("left", "right"), ("top", "bottom")]
    )


@unittest.skipUnless(CHROMIUM, "needs Chromium")
class PageTest(ToolTest):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        self.assertEqual(self.browser.complaints(), [])

    def open(self, *words, size=LAPTOP):
        self.wengert(*words, "-o" if words[0] == "view" else "--html", "a.html")
        self.browser.open(self.folder / "a.html", size)

    def card(self, name):
        return next(text for text in self.browser.texts(".card") if name in text)

    def numbers(self):
        return [float(text) for text in self.browser.texts("#panel strong")]

    def heading(self):
        return self.browser.texts("h2")[0]

    def search(self, text):
        self.browser.press("/")
        self.browser.run("document.activeElement.select()")
        self.browser.type(text)
        self.browser.press("Enter", "Escape")

    def assert_in_sight(self, selector):
        (window,), (box,) = map(self.browser.rectangles, ["#window", selector])
        for low, high in [("left", "right"), ("top", "bottom")]:
            self.assertTrue(window[low] <= box[low] and box[high] <= window[high], (box, window))
        self.assertGreater(box["height"], 35)

    def assert_nothing_overlaps(self):
        for a, b in itertools.combinations(self.browser.rectangles(".card, .label, .heading"), 2):
            self.assertFalse(overlap(a, b), (a, b))
        self.assertLessEqual(*self.browser.run("[document.body.scrollWidth, innerWidth]"))


class ViewerTest(PageTest):
    def test_the_gate_forward_and_then_backward(self):
        for size in [LAPTOP, PHONE]:
            self.open("gate", size=size)
            self.assert_nothing_overlaps()
            self.browser.press("Home")
            for name, value, _ in GATE:
                self.assertNotIn(value, self.card(name).split()[2:])
                self.browser.press("ArrowRight")
                self.assertEqual(self.card(name).split()[-1], value)
                self.assert_in_sight(".card[data-phase=forward]")
            self.browser.click("#next")
            edges = []
            for _ in range(12):
                self.browser.click("#next")
                upstream, local, product = self.numbers()
                self.assertAlmostEqual(upstream * local, product, places=5)
                self.assert_in_sight(".card[data-phase=backward]")
                edges.append([local, product])
            self.assertEqual(edges[:3], [[-0.534447] * 2, [1, -0.534447], [0.367879, -0.196612]])
            for name, value, gradient in GATE:
                self.assertEqual(self.card(name).split()[-2:], [value, gradient])
            self.browser.click("#previous")
            self.assertEqual(self.card("x0"), "x0 -1.00")
        self.assertEqual(self.browser.requests(), [(self.folder / "a.html").as_uri()])

    def test_only_the_first_four_inputs_have_letters(self):
        self.open("grad", "sum([1, 2, 3, x, y])", "x=1", "y=2")
        letters = [text.strip() for text in self.browser.texts(".label small")]
        self.assertEqual(letters, ["d"])

    def test_a_click_shows_every_digit_and_the_rule(self):
        for options in [[], ["--fused"]]:
            self.open("gate", *options)
            for name, slope in {"w0": -K, "w1": -2 * K, "w2": K, "x0": 2 * K, "x1": -3 * K}.items():
                self.browser.click(".card", name)
                self.assertAlmostEqual(self.numbers()[1], slope, places=15)
            self.browser.click(".card", "f =")
            self.assertAlmostEqual(self.numbers()[0], 0.7310585786300049, places=15)
        self.assertEqual(self.heading(), "f = sigmoid(#8)")
        self.assertIn("da = g × y × (1 − y)", self.browser.texts("#panel")[0])
        self.open("gate", "--w", "2,-3,-2")
        self.assertEqual(self.card("#13").split()[-2:], ["1.14", "-0.78"])
        self.browser.click(".card", "#13")
        self.assertAlmostEqual(self.numbers()[1], -0.7758034925743758, places=15)
        self.browser.click(".card", "f =")
        self.assertAlmostEqual(self.numbers()[0], 0.8807970779778823, places=15)

    def test_values_are_green_and_gradients_red(self):
        self.open("gate")
        for kind, channel in [("value", 1), ("gradient", 0)]:
            script = "getComputedStyle(e).color.match(/\\d+/g).map(Number)"
            colour = self.browser.each(f".card .{kind}", script)[0]
            self.assertGreater(colour[channel], 2 * sorted(colour)[1])

    def test_branches_meet_in_a_sum(self):
        self.open(*FAN_OUT)
        self.browser.press("ArrowLeft")
        self.assertEqual(self.heading(), "Backward: the branches meet at x")
        self.assertEqual(self.numbers(), [6, -4, 2])
        self.assertEqual(len(self.browser.rectangles(".wire[data-phase=backward]")), 2)
        self.assertEqual(self.card("x"), "x 3.00 2.00")
        self.browser.press("ArrowLeft")
        self.assertEqual(self.card("x"), "x 3.00")

    def test_a_tensor_is_a_matrix_a_heat_map_or_a_histogram(self):
        self.open(*LECTURE)
        self.assertEqual(self.card("W"), "W [2,2] 0.1 0.5 -0.3 0.8 0.088 0.176 0.104 0.208")
        self.browser.click(".card", "W")
        self.assertEqual(self.browser.texts("#panel .matrix")[1], "0.088 0.176 0.104 0.208")
        self.browser.click("button", "Heat map")
        signs = self.browser.each(".value .heat rect", "e.getAttribute('class')")
        self.assertEqual(signs, ["", "", "negative", ""])
        self.browser.click("button", "Histogram")
        bars = self.browser.each(".value .histogram rect", "Number(e.getAttribute('height'))")
        self.assertEqual([i for i, height in enumerate(bars) if height], [0, 8, 17, 23])

    def test_pan_and_zoom(self):
        self.open("gate")
        before = self.browser.rectangles(".card")[0]
        start = (before["x"] + 9, before["y"] + 9)
        self.browser.drag(start, (start[0] + 50, start[1] + 30))
        moved = self.browser.rectangles(".card")[0]
        self.assertAlmostEqual(moved["x"] - before["x"], 50, places=1)
        self.assertEqual(self.browser.texts(".selected"), [])
        self.browser.press("+")
        self.assertAlmostEqual(
            self.browser.rectangles(".card")[0]["width"], 1.25 * before["width"], places=1
        )
        self.browser.run(
            "document.querySelector('main').dispatchEvent(new WheelEvent('wheel', {deltaY: 500}))"
        )
        self.assertLess(self.browser.rectangles(".card")[0]["width"], 0.6 * before["width"])
        self.browser.click("#fit")
        self.assertAlmostEqual(self.browser.rectangles(".card")[0]["x"], before["x"], places=1)

    def test_two_thousand_nodes_stay_readable(self):
        for words, name in [(("blocks", 52), "block30.up.weight"), (("flat", 125), "#700")]:
            for size in [LAPTOP, PHONE]:
                self.open("view", self.write_trace(*words), size=size)
                self.assertLess(len(self.browser.texts(".card")), 60)
                self.search(name)
                self.assertTrue(self.heading().startswith(name))
                self.assert_in_sight(".selected")
                self.assert_nothing_overlaps()
                self.browser.click("#open-all")
                self.assertGreater(len(self.browser.texts(".card")), 2000)
                self.browser.click("#close-all")
                self.assertLess(len(self.browser.texts(".card")), 60)

    def test_a_closed_box_is_one_step_each_way(self):
        self.open("view", self.write_trace("blocks", 2))
        self.browser.press("Home")
        headings = [self.browser.press("ArrowRight") or self.heading() for _ in range(11)]
        boxes = [each for each in headings if "block" in each]
        self.assertEqual(
            boxes, ["Forward: block0", "Forward: block1", "Backward: block1", "Backward: block0"]
        )

    def test_names_stay_text(self):
        name = "</script><img src=x onerror=alert(1)><!--{{data}}&amp;\"'\\"
        self.open("view", self.write_trace("named", name), "--title", name)
        self.assertEqual(self.browser.run("document.title"), name)
        self.search("</script>")
        self.browser.click("#open-all")
        self.assertEqual(self.browser.texts("h1, .heading, .leaf b"), [name] * 3)
        self.assertEqual(self.card("exp").split()[-2:], ["0.00", "1.00"])
        self.assertEqual(self.browser.texts("img"), [])

    def test_odd_traces_can_be_stepped_through(self):
        for trace, options in [
            (["unswept", 1], []),
            (["flat", 9], ["--from", "30", "--to", "50"]),
        ]:
            self.open("view", self.write_trace(*trace), *options)
            self.assertEqual("wgt_backward" in self.browser.texts("#panel")[0], not options)
            self.browser.press(*["ArrowRight"] * 60)
            self.assertEqual(self.browser.complaints(), [])
        for formula in ["3", "x", "sqrt(0 * x) + sum([x, x, x, x, x, x, x, x, x, x] / 0)"]:
            self.open("grad", formula, "x=1")
            self.browser.press(*["ArrowRight"] * 40)
            self.assertEqual(self.browser.complaints(), [])


class ReportViewerTest(PageTest):
    def open_viewer_of_report(self, *options, size):
        """First as the reader gets it, and then the frame's page by itself, to click on."""
        data = ["--data", ROOT / "tools/digits", "--epochs", "1"]
        self.wengert("train", *data, *options, "--report", "report.html")
        self.browser.open(self.folder / "report.html", size)
        self.assertEqual(self.browser.complaints(), [])
        self.assertEqual(
            [url for url in self.browser.requests() if not re.match("file:|data:|about:", url)], []
        )
        page = re.search("(?s)srcdoc='(.*?)'", (self.folder / "report.html").read_text())[1]
        (self.folder / "a.html").write_text(html.unescape(page))
        self.browser.open(self.folder / "a.html", size)

    def test_a_layer_of_the_two_layer_net_opens_and_closes(self):
        for size in [LAPTOP, PHONE]:
            self.open_viewer_of_report(size=size)
            closed = self.browser.texts(".card b")
            names = {
                "samples",
                "preprocessing",
                "fc1",
                "relu",
                "fc2",
                "labels",
                "loss = cross_entropy",
            }
            self.assertEqual(set(closed), names)
            self.browser.click(".card", "fc1")
            opened = set(self.browser.texts(".card b")) - names
            self.assertEqual(opened, {"fc1.weight", "transpose", "matmul", "fc1.bias", "+"})
            self.assert_nothing_overlaps()
            self.browser.click(".card", "fc1.weight")
            self.assertEqual(len(self.browser.rectangles(".gradient .heat rect")), 32 * 32)
            self.browser.click(".heading")
            self.assertEqual(self.browser.texts(".card b"), closed)

    def test_the_convnet_fits_a_laptop_in_rows(self):
        self.open_viewer_of_report("--model", "convnet", size=LAPTOP)
        self.assertGreater(len(self.browser.texts(".card")), 20)
        for i in range(len(self.browser.texts(".card"))):
            self.assert_in_sight(f".card:nth-of-type({i + 1})")
        self.assert_nothing_overlaps()
        self.browser.click("#open-all")
        self.assert_nothing_overlaps()
