"""CSV and TSV tables, as people save them."""

import csv
import gzip
import io
import json
import os
import random
import unittest

from harness import ROOT, ToolTest
from tensor_files import read_safetensors

HEADER = ["Größe", "price", "colour", "kind"]


def make_rows(count=60, seed=1):
    noise = random.Random(seed)
    return [
        [
            f"{i % 3 + noise.random() / 2 - 1:.2f}",
            f"{1000 + 3000 * noise.random():.1f}",
            noise.choice(["red", "grün", "pale blue"]),
            ["cat", "dog", "émeu"][i % 3],
        ]
        for i in range(count)
    ]


ROWS = make_rows()


def text_of(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return stream.getvalue()


def respelled(number, rows=ROWS):
    return [HEADER] + [[number(a), number(b), *rest] for a, b, *rest in rows]


def with_cell(row, column, text):
    rows = [list(each) for each in [HEADER, *ROWS]]
    rows[row][column] = text
    return text_of(rows)


def grouped(number, marks):
    return f"{float(number):,.2f}".translate(str.maketrans(",.", marks))


CLEAN = text_of([HEADER, *ROWS])
WITH_COMMAS = respelled(lambda x: x.replace(".", ","))
VARIANTS = {
    "tabs": text_of([HEADER, *ROWS], delimiter="\t"),
    "semicolons and decimal commas": text_of(WITH_COMMAS, delimiter=";"),
    "quoted decimal commas": text_of(WITH_COMMAS),
    "thousands": text_of(respelled(lambda x: grouped(x, ",."))),
    "German thousands": text_of(respelled(lambda x: grouped(x, ".,")), delimiter=";"),
    "French thousands": text_of(respelled(lambda x: grouped(x, "\u202f,")), delimiter=";"),
    "money": text_of(respelled(lambda x: f"(${x[1:]})" if x[0] == "-" else f"${x}")),
    "exponents": text_of(respelled(lambda x: f"{float(x):+.6E}".replace("-", "\u2212", 1))),
    "trailing minus": text_of(respelled(lambda x: x[1:] + "-" if x[0] == "-" else x)),
    "split accents": CLEAN.replace("grün", "gru\u0308n", 3).replace("émeu", "E\u0301meu", 3),
    "full stops and wide letters": CLEAN.replace("cat", "cat.", 3).replace("red", "\uff52ed", 3),
    "percent": text_of(respelled(lambda x: f"{100 * float(x):.0f}%")),
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "all quoted": text_of([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "spaces": CLEAN.replace(",", " , ").replace("pale ", "pale\u00a0"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "titles": "Animals; a survey\nBy us, in May\n\n" + CLEAN,
    "padded title": "Animals,,,\n,,,\n" + CLEAN,
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "no header": text_of(ROWS),
    "no last newline": CLEAN[:-1],
    "letter case": text_of([HEADER] + [[c.upper() if i % 2 else c for c in row]
                                       for i, row in enumerate(ROWS)]),
    "index": text_of([["", *HEADER]] + [[i, *row] for i, row in enumerate(ROWS)]),
    "R's row names": text_of([HEADER] + [[i + 1, *row] for i, row in enumerate(ROWS)]),
    "R's named rows": "Title\n" + text_of([HEADER] + [[f"r{i}", *r] for i, r in enumerate(ROWS)]),
    "a title and no header": "By us, in May, at home\n" + text_of(ROWS),
    "keys": text_of([["Case ID", "name", *HEADER]]
                    + [[7 * i * i, f"no. {i}", *row] for i, row in enumerate(ROWS)]),
    "a row with no target": CLEAN + "1,2,red,\n",
}  # fmt: skip


@unittest.skipUnless(os.environ["WENGERT_HAS_CSV"], "built without libcsv")
class TablesTest(ToolTest):
    def write(self, text, name="t.csv"):
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    def train(self, text, *flags):
        """Returns the log on how the table was read."""
        words = ["--data", self.write(text), "--save", "model", "--force", *flags]
        return self.wengert("train", *words).stderr

    def tensors(self, text, *flags):
        self.train(text, "--epochs", "1", *flags)
        return read_safetensors(self.folder / "model")[1]

    def scores(self, text):
        output = self.wengert("predict", "model", self.write(text, "new.csv"), "--json").stdout
        return [each["scores"] for each in json.loads(output)["predictions"]]

    def test_with_no_flags_it_learns_and_says_what_it_did(self):
        log = self.train(VARIANTS["keys"].replace(ROWS[1][1], ""))
        for line in [
            "Case ID: left out, as it numbers the rows",
            "name: left out, as nearly every row has a text of its own",
            "Größe: numbers\n",
            "price: numbers, 1 missing",
            "colour: 3 categories",
            "kind: the target",
        ]:
            self.assertIn(line, log)
        self.assertRegex(log, r"There is no test part. The validation accuracy is (1|0\.[89])")
        metadata, chosen = read_safetensors(self.folder / "model")
        self.assertEqual(metadata["classes"], "cat\ndog\némeu")
        flags = log.split("The recipe for these samples:")[1].split("\n")[0].split()
        self.train((self.folder / "t.csv").read_text(), *flags)
        self.assertEqual(read_safetensors(self.folder / "model")[1], chosen)

    def test_an_option_changes_only_its_own_setting_of_the_chosen_recipe(self):
        def settings(*flags):
            self.train(CLEAN, *flags)
            metadata = read_safetensors(self.folder / "model")[0]
            results = ("curve", "history", "progress", "wengert.role")
            return {k: v for k, v in metadata.items() if not k.startswith(results)}

        chosen = settings()
        for name, value in [("epochs", "2"), ("lr", "0.01"), ("hidden", "8"), ("batch-size", "9")]:
            self.assertEqual(settings(f"--{name}", value), chosen | {name: value})
        self.assertEqual(settings("--optimizer", "sgd")["lr"], "0.03")
        self.assertEqual(settings("--model", "two-layer")["hidden"], "100")
        self.assertIn("on 10 samples", self.wengert("check", "--data", "t.csv").stderr)

    def test_every_variant_gives_the_clean_files_model(self):
        clean = self.tensors(CLEAN)
        for name, text in {**VARIANTS, "gzip": gzip.compress(CLEAN.encode())}.items():
            with self.subTest(name):
                self.assertEqual(self.tensors(text), clean)
        first = text_of([row[-1:] + row[:-1] for row in [HEADER, *ROWS]])
        self.assertEqual(self.tensors(first, "--target", "KIND"), clean)

    def test_what_is_ambiguous_or_broken_gets_its_line_and_cause(self):
        unsure = [HEADER] + [["1", "1.234", *row[2:]] for row in ROWS]
        for text, *phrases in [
            (text_of(unsure, delimiter=";"), "line 2", "decimals or thousands"),
            (with_cell(7, 1, "12 kg"), "line 8", "'12 kg' in the column 'price' is not a number"),
            (with_cell(7, 1, "1e39"), "line 8", "too large"),
            (text_of(respelled(lambda x: x.replace("-", "<"))), "line 2", "'<0.93'"),
            (CLEAN + CLEAN, "line 62", "not a number"),
            (CLEAN + "1,2,3,red,cat\n", "line 62", "5 cells"),
            ("a,b,c\nx,1,2\nx,2,3.5\nTotal,3,5.5\n", "line 4", "starts with 'Total'"),
            ('a,b,c\n\n"x\ny",2\n1,2,3\n1,2,3\n', "line 3", "2 cells"),
            (CLEAN + "Source: us\n", "line 62", "1 cell"),
            (CLEAN + '1,2,"red,cat\n1,2,red,cat\n', "line 62", "quote"),
            (with_cell(0, 2, "Price"), "line 1", "two columns are named"),
            (("Title\n" + CLEAN).encode("latin-1"), "line 2", "not UTF-8"),
            (CLEAN.encode("utf-16"), "line 1", "not UTF-8"),
            (CLEAN.replace(",", " "), "one column"),
            ("\n \n", "no table"),
            (text_of([HEADER]), "no rows"),
            (text_of([[*row, f"n{i}"] for i, row in enumerate([HEADER, *ROWS])]), "--target"),
            (",".join(["1"] * 100001), "limit is 100000"),
        ]:
            with self.subTest(phrases):
                self.assert_refused(["train", "--data", self.write(text)], "t.csv", *phrases)
        words = ["train", "--data", self.write(CLEAN), "--target", "age"]
        self.assert_refused(words, "no column 'age'")
        os.truncate(self.folder / "t.csv", 2 * 10**9 + 1)
        self.assert_refused(words, "which is the limit")

    def test_a_header_may_lack_a_cell_or_hold_years(self):
        self.assertIn("  price: numbers", self.train(VARIANTS["R's row names"]))
        self.assertEqual(self.scores(VARIANTS["R's named rows"]), self.scores(CLEAN))
        amounts = [[i % 7, i % 5, i / 8] for i in range(20)]
        self.assertIn("2021: the target", self.train(text_of([[2019, 2020, 2021], *amounts])))
        named = [["land", 2020, 2010, 2000]] + [[f"n{i}", *row] for i, row in enumerate(amounts)]
        self.assertIn("2000: the target", self.train(text_of(named)))
        lives = [[1900 + i, 1930 + i, 1990 + i % 2] for i in range(20)]
        self.assertIn("which have no header", self.train(text_of(lives)))

    def test_the_log_names_the_spellings_that_it_merges(self):
        mixed = CLEAN + "1,2,RED,Cat\n1,2,RED,dog.\n"
        self.assertIn("alike: 'Cat' as 'cat', 'RED' as 'red', 'dog.' as 'dog'.", self.train(mixed))
        upper = self.write(
            CLEAN.replace("red", "Red").replace("cat", "CAT") + "1,2,teal,dog\n1,2,red,"
        )
        self.assertIn("'Red' as 'red'.", self.wengert("predict", "model", upper).stderr)
        log = self.wengert("eval", "model", "--data", upper).stderr
        for words in ["'Red' as 'red'", "'CAT' as 'cat'", "as missing: 1", "no target: 1"]:
            self.assertIn(words, log)
        many = text_of(
            [[f"{word}{i}", "ab"[i % 2]] for word in 2 * ["xyz", "XYZ"] for i in range(11)]
        )
        self.assertIn("'XYZ9' as 'xyz9', and more.", self.train(many))

    def test_a_model_of_arrays_takes_no_table(self):
        model = ROOT / "tests/tools/samples/mlp.safetensors"
        for words in (["predict", model], ["eval", model, "--data"]):
            self.assert_refused([*words, self.write(CLEAN)], "was not trained on one")

    def test_a_gap_gets_the_mean_of_the_training_rows_alone(self):
        saved = self.tensors(with_cell(1, 1, "NA"))
        metadata = read_safetensors(self.folder / "model")[0]
        kind, name, fill = metadata["columns"].split("\n")[2].split("\t")
        mean = sum(float(row[1]) for row in ROWS[1:48]) / 47
        self.assertEqual((kind, name), ("number-with-gaps", "price"))
        self.assertAlmostEqual(float(fill), mean, delta=1e-3)
        self.assertAlmostEqual(saved["input.mean"][2][2], 1 / 48)
        self.wengert("train", "--resume", "model", "--epochs", "2")

    def test_only_the_commonest_categories_get_features(self):
        rows = [[f"c{min(i % 300, 150)}", "ab"[i % 2]] for i in range(900)]
        self.assertEqual(self.tensors(text_of([["c", "y"], *rows]))["input.mean"][1], [100])
        self.assertIn("\tc150\n", read_safetensors(self.folder / "model")[0]["columns"])

    def test_predict_matches_columns_by_name(self):
        self.train(CLEAN)
        plain = self.scores(CLEAN)
        turned = [["note", "COLOUR", "price", "größe"]] + [["x", *row[2::-1]] for row in ROWS]
        self.assertEqual(self.scores(text_of(turned, delimiter="\t")), plain)
        for a, b in zip(self.scores(text_of(turned[:2]))[0], plain[0]):
            self.assertAlmostEqual(a, b, delta=1e-5)
        self.assertEqual(self.scores(with_cell(1, 2, "teal")), self.scores(with_cell(1, 2, "")))
        log = self.wengert("predict", "model", self.write(with_cell(1, 2, "teal"))).stderr
        self.assertIn("taken as missing: 1", log)
        narrow = self.write(text_of([row[1:] for row in [HEADER, *ROWS]]))
        self.assert_refused(["predict", "model", narrow], "no column 'Größe'")

    def test_predict_keeps_the_decimal_mark_of_the_training(self):
        for separator in ";\t":
            self.train(text_of(respelled(lambda x: grouped(x, ".,")), delimiter=separator))
            unsure, plain = (
                text_of([HEADER, ["1", price, "red", ""]], delimiter=separator)
                for price in ("2.500", "2500")
            )
            self.assertEqual(self.scores(unsure), self.scores(plain))

    def test_predict_says_what_could_surprise(self):
        self.train(text_of(ROWS))
        log = self.wengert("predict", "model", self.write(text_of([*ROWS, [""] * 4]))).stderr
        self.assertRegex(log, "matched by their order.\n.*no answer and no index: 1")
        self.assert_refused(["predict", "model", self.write("0,1,2\n1,2000,red\n")], "no column")
        self.scores("0,9000,red\n")  # far above the others, and yet a fair price
        cents = text_of([[a, f"{float(b) * 100}", *rest] for a, b, *rest in ROWS])
        self.assert_refused(["predict", "model", self.write(cents)], "the column 'column 2' is far")

    def test_columns_of_numbers_and_text(self):
        def table(cell):
            return text_of([["a", "b", "y"]] + [[cell(i), i % 7, "pq"[i % 2]] for i in range(100)])

        self.assertIn("a: 4 categories", self.train(table(lambda i: i % 3 if i % 20 else "3+")))
        self.assertIn("a: 3 categories", self.train(table(lambda i: ["AA", "Aa", "aa"][i % 3])))
        self.assertIn("a: 2 categories", self.train(table(lambda i: ["No", "NO", "yes"][i % 3])))
        self.assertIn("a: left out", self.train(table(lambda i: i if i % 4 else f"PC {i}")))
        self.assertIn("a: numbers", self.train(table(lambda i: 1900 + i)))
        spoilt = self.write(table(lambda i: i if i % 4 else "unknown"))
        self.assert_refused(["train", "--data", spoilt], "line 2", "'unknown'")

    def test_no_text_in_the_csv_of_predict_is_a_formula(self):
        names = {"cat": '=HYPERLINK("x")', "dog": "@a,b", "émeu": "-1"}
        self.train(text_of([HEADER] + [[*row[:3], names[row[3]]] for row in ROWS]))
        output = self.wengert("predict", "model", self.write(CLEAN, "+new.csv"), "--csv").stdout
        header, *rows = csv.reader(io.StringIO(output))
        self.assertEqual(header, ["input", "index", "class", "probability"])
        self.assertEqual([row[2] for row in rows[:3]], ['\'=HYPERLINK("x")', "'@a,b", "-1"])
        self.assertEqual(rows[59][:2], ["'+new.csv", "59"])

    def test_a_folder_of_tables_has_parts(self):
        for name, count in [("Train.csv", 60), ("val.csv", 9), ("test.csv", 12), ("notes.csv", 3)]:
            self.write(text_of([HEADER, *make_rows(count, name)]), name)
        result = self.wengert("train", "--data", ".", "--save", "model")
        self.assertIn("60 samples to train, 9 to validate, 12 to test", result.stderr)
        self.assertIn("acc_test:1.0", self.wengert("eval", "model").stdout)
        self.assertIn("3 / 3", self.wengert("eval", "model", "--data", "val.csv").stdout)
        self.write(text_of([row[:3] for row in [HEADER, *ROWS]]), "test.csv")
        self.assertIn("test.csv is left out", self.wengert("train", "--data", ".").stderr)

    def test_a_build_without_libcsv_names_its_package(self):
        self.command = os.environ["WENGERT_BARE"]
        self.assert_refused(["train", "--data", self.write(CLEAN)], "libcsv-dev")
