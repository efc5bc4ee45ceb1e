"""`wengert grad` on named steps, vectors and matrices."""

import json
import math
import re

from harness import ToolTest

LECTURE = ["q = W @ x; sum(square(q))", "W=[[0.1,0.5],[-0.3,0.8]]", "x=[0.2,0.4]"]
NET = "h = relu(X @ W1 + b1); scores = h @ W2 + b2; loss = LOSS(scores, y)"
NET_VALUES = {
    "X": [[1, -2], [0.5, 3]],
    "W1": [[0.3, -0.2, 0.5], [0.1, 0.4, -0.6]],
    "b1": [0.1, 0.2, 0.3],
    "W2": [[0.7, -0.1], [0.2, 0.9], [-0.4, 0.3]],
    "b2": [0, 0.1],
}


def flat(lists):
    return [x for each in lists for x in flat(each)] if isinstance(lists, list) else [lists]


def nesting(lists):
    return [nesting(each) for each in lists] if isinstance(lists, list) else 0


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def affine(rows, weight, bias):
    return [[dot(row, column) + b for column, b in zip(zip(*weight), bias)] for row in rows]


def net_loss(loss, labels, X, W1, b1, W2, b2):
    scores = affine([[max(x, 0) for x in row] for row in affine(X, W1, b1)], W2, b2)
    if loss == "svm_loss":
        return sum(max(0, s[1 - y] - s[y] + 1) for s, y in zip(scores, labels)) / 2
    return sum(math.log(sum(map(math.exp, s))) - s[y] for s, y in zip(scores, labels)) / 2


class GradArraysTest(ToolTest):
    def results(self, *arguments):
        return json.loads(self.wengert("grad", "--json", *arguments).stdout)

    def assert_lists(self, got, wanted, places=12):
        self.assertEqual(nesting(got), nesting(wanted))
        for a, b in zip(flat(got), flat(wanted)):
            self.assertAlmostEqual(a, b, places=places)

    def test_the_lectures_example(self):
        results = self.results(*LECTURE)
        self.assert_lists(results["value"], 0.116)
        self.assert_lists(results["gradient"]["W"], [[0.088, 0.176], [0.104, 0.208]])
        self.assert_lists(results["gradient"]["x"], [-0.112, 0.636])
        table = re.sub(" +", " ", self.wengert("grad", *LECTURE).stdout)
        self.assertIn(" q = matmul(W, x) [0.22, 0.26]\n", table)
        result = " value 0.116\n d/dW [[0.088, 0.176], [0.104, 0.208]]\n d/dx [-0.112, 0.636]\n"
        self.assertIn(result, table)

    def test_a_hessian_has_a_block_for_each_pair_of_variables(self):
        hessian = self.results(*LECTURE, "--hessian")["hessian"]
        self.assert_lists(hessian["x"]["x"], [[0.2, -0.38], [-0.38, 1.78]])
        by_w_and_x = [[[0.48, 0.2], [0.08, 0.84]], [[0.4, 0.32], [-0.24, 1.16]]]
        self.assert_lists(hessian["W"]["x"], by_w_and_x)
        table = self.wengert("grad", *LECTURE, "--hessian").stdout
        self.assertRegex(table, r"\n  W\[1,0\] +0 +0 +0.08 +0.16 +0.4 +0.32\n")

    def test_a_two_layer_net_on_one_line(self):
        arguments = [f"{name}={value}" for name, value in NET_VALUES.items()]
        for loss in ["cross_entropy", "svm_loss"]:
            results = self.results(NET.replace("LOSS", loss), *arguments, "y=[1,0]")
            self.assert_lists(results["value"], net_loss(loss, [1, 0], **NET_VALUES))
            self.assertEqual(list(results["gradient"]), list(NET_VALUES))  # and none for the labels
            for i, slope in enumerate(results["gradient"]["b1"]):
                moved = (
                    [b + h * (k == i) for k, b in enumerate(NET_VALUES["b1"])]
                    for h in (1e-6, -1e-6)
                )
                high, low = (net_loss(loss, [1, 0], **{**NET_VALUES, "b1": b1}) for b1 in moved)
                self.assertAlmostEqual(slope, (high - low) / 2e-6, places=8)

    def test_every_array_function_in_the_help(self):
        e = math.e
        values = {
            "sum(A)": 10,
            "sum(A, 0)[1]": 6,
            "sum(A, axis=-1)[1]": 7,
            "mean(A)": 2.5,
            "product(A)": 24,
            "variance(A)": 1.25,
            "std(A)": math.sqrt(1.25),
            "cumprod(A)[1, 1]": 12,
            "sort(-A)[1, 0]": -4,
            "solve(A, [5, 11])[1]": 2,
            "inverse(A)[1, 0]": 1.5,
            "logdet(A @ A)": math.log(4),
            "norm(A[1])": 5,
            "max(A)": 4,
            "max(A, axis=0)[0]": 3,
            "sum(max(A, 3))": 13,
            "min(A)": 1,
            "dot(A[:, 0], maximum(A[0], 2) + minimum(0, A[1]))": 8,
            "norm(A, axis=1)[1]": 5,
            "logsumexp(A[0])": math.log(e + e * e),
            "cumsum(A)[1, 1]": 7,
            "softmax(A)[0][1]": e / (1 + e),
            "softmax(A, 0)[0, 1]": 1 / (1 + e * e),
            "log_softmax(A)[0, -1]": 1 - math.log(1 + e),
            "matmul(A, A)[0, 1]": 10,
            "transpose(A)[0, 1] + A.T[0, 1] + A[0].T @ [1, 1]": 9,
            "sum([A[0, 0], 2 * A[1, 1]])": 9,
            "cross_entropy([10, 9, 9], 0)": 0.5514447139320511,
            "cross_entropy(log([0.21, 0.01, 0.78]), [1, 0, 0])": 1.5606477482646683,
            "svm_loss(A, [0, 1])": 1,
            "squared_error(A[0], A[1])": 4,
            "sigmoid_cross_entropy(A[0], [1, 0])": (math.log1p(1 / e) + math.log1p(e * e)) / 2,
            "a = 2; b = a; c = A * b; sum(c);": 20,
        }
        for formula, value in values.items():
            with self.subTest(formula):
                self.assert_lists(self.results(formula, "A=[[1,2],[3,4]]")["value"], value)
        listed = self.wengert("grad", "--help").stdout.split("\n\n")[3]
        for name in re.findall(r"(\w+)(?:\(\S*\))?", re.sub(r"(?m)^\S.*: ", "", listed)):
            self.assertIn(f"{name}(", " ".join(values))

    def test_lists_may_be_pasted_from_numpy_or_python(self):
        for text in ["[[1. 2.]\n [3. 4.]]", "[[1, 2,], [3, 4,],]", "[ [1e0,+2] , [3,4] ] "]:
            self.assertEqual(
                self.results("sum(A*A)", f"A={text}")["gradient"], {"A": [[2, 4], [6, 8]]}
            )

    def test_an_argument_that_is_more_than_labels_keeps_its_gradient(self):
        results = self.results("svm_loss(s, y) + 3 * y", "s=[0, 5]", "y=1")
        self.assertEqual(results, {"value": 3, "gradient": {"s": [0, 0], "y": 3}})

    def test_the_table_shows_the_ops_as_they_were_written(self):
        table = self.wengert(
            "grad", "cross_entropy(where(s > 0, s, -s), y)", "s=[1,-2]", "y=1"
        ).stdout
        ops = re.findall(r"= (\w+)\(", table)
        self.assertEqual(ops, ["greater", "neg", "where", "cross_entropy"])

    def test_an_element_is_named_by_its_index(self):
        table = self.wengert("grad", "a = x[1]; x[0] * a", "x=[2,3]").stdout
        self.assertEqual(re.findall(r"(\S+) = select", table), ["a", "x[0]"])

    def test_more_indices_than_axes_are_refused(self):
        for formula in "x[0,:]", "sum(x[:,:])", "x[0,0]":
            self.assert_refused(["grad", formula, "x=[2,3]"], "more indices than axes", status=2)

    def test_an_export_takes_arrays_and_labels(self):
        self.wengert("grad", "svm_loss(W @ x, y)", *LECTURE[1:], "y=0", "--export", "f.c")
        (self.folder / "main.c").write_text(
            '#include <stdio.h>\n#include "f.h"\nint main(void) {\n'
            "double W[] = {1, 2, 3, 4}, x[] = {5, 6}, value, d[6]; int64_t y = 0;\n"
            'f_run(W, x, &y, &value, d); printf("%g %g %g %g", value, d[0], d[3], d[5]); }'
        )
        self.succeed("cc", "main.c", "f.c", "-lm", "-o", "main")
        self.assertEqual(self.succeed("./main").stdout, "23 -5 6 2")
