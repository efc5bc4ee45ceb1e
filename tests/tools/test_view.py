"""`wengert view` and --html, as commands. test_viewer.py looks at the pages in a browser."""

import html
import json
import re
import resource
import subprocess

from harness import ROOT, USAGE, ToolTest


class ViewTest(ToolTest):
    def view(self, *options, trace="a.trace"):
        self.wengert("view", trace, "-o", "a.html", "--title", "a", *options)
        return (self.folder / "a.html").read_text()

    def data_of(self, page):
        return json.loads(re.search(r'(?s)type="application/json">(.*?)</script>', page)[1])

    def nodes_of(self, page):
        return [each["node"] for each in self.data_of(page)["items"] if "node" in each]

    def assert_not_viewed(self, contents, *phrases):
        (self.folder / "bad").write_bytes(contents)
        self.assert_refused(["view", "bad", "-o", "bad.html"], *phrases)
        self.assertFalse((self.folder / "bad.html").exists())

    def test_each_line_of_a_trace_is_json_and_reaches_the_page(self):
        lines = (self.folder / self.write_trace("blocks", 1)).read_text().splitlines()
        header, *entries = (json.loads(line, parse_constant=self.fail) for line in lines)
        nodes = [each for each in entries if "node" in each]
        self.assertEqual((header["nodes"], header["root"]), (len(nodes), nodes[-1]["node"]))
        self.assertEqual(self.nodes_of(self.view()), nodes)

    def test_a_trace_may_be_piped_or_saved_on_windows(self):
        clean = (self.folder / self.write_trace("flat", 2)).read_bytes()
        wanted = self.nodes_of(self.view())
        for saved in [b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n"), clean[:-1], clean + b"\n\n"]:
            (self.folder / "a.trace").write_bytes(saved)
            self.assertEqual(self.nodes_of(self.view()), wanted)
        piped = self.run_program(
            self.command, "view", "-", "-o", "/dev/stdout", input=clean.decode()
        )
        self.assertEqual(self.nodes_of(piped.stdout), wanted)

    def test_a_trace_of_format_1_still_opens(self):
        nodes = self.nodes_of(self.view(trace=ROOT / "tests/tools/samples/format-1.trace"))
        self.assertEqual([each["op"] for each in nodes], ["variable", "log", "exp"])

    def test_what_is_no_whole_trace_is_refused(self):
        clean = (self.folder / self.write_trace("flat", 2)).read_bytes()
        self.assert_not_viewed(b"", "bad is not a trace")
        self.assert_not_viewed(b"digraph tape {\n}", "bad is not a trace")
        self.assert_not_viewed(b'{"a": 1}', "bad is not a trace")
        self.assert_not_viewed(clean.decode().encode("utf-16"), "UTF-16")
        self.assert_not_viewed(clean.replace(b'trace":1', b'trace":2'), "format 2")
        self.assert_not_viewed(clean[:-20], "line 39 is damaged or cut short")
        self.assert_not_viewed(b"".join(clean.splitlines(True)[:9]), "has 8 of its 38 nodes")
        self.assert_not_viewed(clean.replace(b'"from":2,', b'"from":99,', 1), "line 7 is damaged")
        self.assert_refused(["view", self.write_trace(), "-o", "a.html"], "has no nodes")
        self.assert_not_viewed(clean + clean, "line 40 is damaged")
        self.assert_not_viewed(clean.replace(b'"nodes":38', b'"nodes":3'), "more nodes than the 3")
        self.assert_refused(["view", "missing", "-o", "a.html"], "cannot read missing")
        self.assert_refused(["view", ".", "-o", "a.html"], "cannot read .")
        self.assert_refused(["view", "a.trace"], "a trace and a new file", status=USAGE)
        self.assert_refused(["view", "a.trace", "-o", "a.trace"], "a new file", status=USAGE)

    def test_a_large_trace_is_refused_with_a_way_to_draw_a_part(self):
        words = ["view", self.write_trace("flat", 400), "-o", "a.html"]
        self.assert_refused(words, "6,406 nodes", "at most 5,000", "--to", "--from")
        self.assert_refused([*words, "--from", "10"], "at most 5,000")
        self.assertEqual(self.nodes_of(self.view("--to", "early"))[-1]["name"], "early")
        numbers = [
            each["node"] for each in self.nodes_of(self.view("--from", "6000", "--to", "#6100"))
        ]
        self.assertEqual(numbers[-1], 6100)
        self.assertEqual([n for n in numbers if n < 5980], [0])  # k, which every step uses
        self.assert_refused([*words, "--to", "nothing"], "--to: a.trace has no node 'nothing'")
        self.assert_refused([*words, "--from", "9", "--to", "3"], "comes after")

    def test_every_box_of_a_deep_net_is_laid_out(self):
        """Graphviz 2.43 crashes if it gets all of these boxes in one run."""
        net = "--model", "mlp", "--hidden", ",".join(44 * "2"), "--epochs", 1
        self.wengert("train", "--data", ROOT / "tools/digits", *net, "--report", "a.html")
        data = self.data_of(html.unescape((self.folder / "a.html").read_text()))
        boxes = [each for each in data["items"] if "node" not in each]
        self.assertGreater(len(boxes), 90)
        self.assertEqual(data["layout"].count("\nstop\n"), len(boxes))

    def run_within(self, megabytes, *words):
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)

        return self.run_program(self.command, *words, preexec_fn=limit)

    def test_short_of_memory_it_writes_the_whole_page_or_says_so(self):
        limits = (n for n in range(8, 256, 8) if not self.run_within(n, "--version").returncode)
        least = next(limits, None)
        if not least:
            self.skipTest("a sanitizer needs more address space")
        trace = self.folder / self.write_trace("flat", 1)
        trace.write_text(trace.read_text().replace('"op":', f'"pad":"{0:400000}","op":'))
        whole, statuses = self.view(), set()
        for megabytes in range(least, least + 80, 8):
            result = self.run_within(megabytes, "view", trace, "--title", "a", "-o", "/dev/stdout")
            statuses.add(result.returncode)
            self.assertEqual(len(result.stdout), 0 if result.returncode else len(whole))
            self.assertNotIn("damaged", result.stderr)
            self.assertEqual("wengert: " in result.stderr, result.returncode == 1)
        self.assertEqual(statuses, {0, 1})

    def test_a_flags_value_is_no_flag(self):
        self.write_trace("flat", 1)
        self.assertIn("<title>-o", self.view("--title", "-o"))

    def test_a_page_replaces_only_a_page(self):
        self.write_trace("flat", 1)
        for words in [["view", "a.trace", "-o"], ["gate", "--html"], ["grad", "1", "--html"]]:
            self.wengert(*words, "a.html")
            (self.folder / "mine.html").write_text("<!DOCTYPE html>\n<p>Mine")
            self.assert_refused([*words, "mine.html"], "--force")
            self.wengert(*words, "mine.html", "--force")
        self.assert_refused(["gate", "--html", "both", "--dot", "both"], "would both write")

    def test_without_graphviz_it_says_what_to_install(self):
        self.env["PATH"] = str(self.folder)
        self.assert_refused(["gate", "--html", "a.html"], "install the package graphviz")
        self.assertFalse((self.folder / "a.html").exists())
        self.wengert("gate", "--dot", "a.dot")

    def test_graphviz_takes_the_dot_without_a_complaint(self):
        self.wengert(
            "grad",
            "s = W @ x; svm_loss(s / s[0], 1)",
            "W=[[1,2],[3,4]]",
            "x=[1,2]",
            "--dot",
            "a.dot",
        )
        result = self.run_program("dot", "-Tsvg", "a.dot", stdout=subprocess.DEVNULL)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
