import json
import math
import re
from statistics import NormalDist

from harness import USAGE, ToolTest, tables_of


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def digamma(x):
    """psi(x) = psi(x + 1) - 1/x, and for a large x its asymptotic series."""
    far = x + 200
    series = math.log(far) - 1 / (2 * far) - 1 / (12 * far**2) + 1 / (120 * far**4)
    return math.fsum([series, *(-1 / (x + k) for k in range(200))])


# The functions of a formula, in Python.
FUNCTIONS = {
    **{name: getattr(math, name) for name in ["cos", "erf", "exp", "expm1", "log", "log1p"]},
    **{name: getattr(math, name) for name in ["sin", "sqrt", "tan", "tanh", "atan", "atan2"]},
    **{name: getattr(math, name) for name in ["acos", "acosh", "asin", "asinh", "atanh", "cosh"]},
    **{name: getattr(math, name) for name in ["sinh", "erfc", "floor", "hypot", "lgamma", "pow"]},
    "digamma": digamma,
    "log_ndtr": lambda x: math.log(NormalDist().cdf(x)),
    "ndtri": NormalDist().inv_cdf,
    "round": round,
    "sign": lambda x: math.copysign(1, x),
    "floor_div": lambda a, b: a // b,
    "mod": lambda a, b: a % b,
    "logaddexp": lambda a, b: math.log(math.exp(a) + math.exp(b)),
    "xlogy": lambda a, b: a * math.log(b),
    "gelu_tanh": lambda x: x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)),
    "ln": math.log,
    "abs": abs,
    "max": max,
    "min": min,
    "sigmoid": sigmoid,
    "copy": lambda x: x,
    "stop_gradient": lambda x: x,
    "neg": lambda x: -x,
    "reciprocal": lambda x: 1 / x,
    "square": lambda x: x * x,
    "relu": lambda x: max(x, 0),
    "silu": lambda x: x * sigmoid(x),
    "softplus": lambda x: math.log1p(math.exp(x)),
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    "leaky_relu": lambda x, slope: x if x > 0 else slope * x,
    "hardshrink": lambda x, limit: x if abs(x) > limit else 0,
    "clamp": lambda x, low, high: min(max(x, low), high),
    "where": lambda condition, a, b: a if condition else b,
}


class GradTest(ToolTest):
    def results(self, *arguments):
        output = self.wengert("grad", "--json", *arguments).stdout
        return json.loads(output, parse_constant=self.fail)

    def test_value_gradient_and_hessian(self):
        self.assertEqual(
            self.results("x^2 * y + 3*y", "x=3", "y=-2", "--hessian"),
            {
                "value": -24,
                "gradient": {"x": -12, "y": 12},
                "hessian": {"x": {"x": -4, "y": 6}, "y": {"x": 6, "y": 0}},
            },
        )

    def test_json_has_every_digit(self):
        self.assertEqual(self.results("1/x", "x=3")["value"], 1 / 3)

    def test_json_spells_out_what_is_not_finite(self):
        results = self.results("log(x)", "x=0")
        self.assertEqual(results, {"value": "-Infinity", "gradient": {"x": "Infinity"}})
        self.assertEqual(self.results("sqrt(x)", "x=-1")["value"], "NaN")

    def test_precedence_and_spelling(self):
        for formula, value in {
            "1 + 2*3": 7,
            "(1 + 2) * 3": 9,
            "8 - 3 - 2": 3,
            "8 / 4 / 2": 1,
            "-2^2": -4,
            "2^3^2": 512,
            "2*2**-1": 1,
            "1 - -+1": 2,
            " .5e1\t+\n1. ": 6,
            "1 + 1 < 3": 1,
            "(1<1) + 2*(1<=1) + 4*(2>1) + 8*(1>=2) + 16*(1==1) + 32*(1!=1)": 22,
            "pi - e": math.pi - math.e,
        }.items():
            with self.subTest(formula):
                self.assertEqual(self.results(formula), {"value": value, "gradient": {}})

    def test_every_function_in_the_help(self):
        listed = self.wengert("grad", "--help").stdout.split("Functions:")[1].split("\n\n")[0]
        calls = re.findall(r"(\w+)(\S*)", listed)
        self.assertEqual({name for name, _ in calls}, set(FUNCTIONS))
        for name, parameters in calls:
            x, *rest = [0.7 + (name == "acosh"), 0.3, 1.9][: parameters.count(",") + 1]
            formula, f = f"{name}({', '.join(['x', *map(str, rest)])})", FUNCTIONS[name]
            slope = (f(x + 1e-6, *rest) - f(x - 1e-6, *rest)) / 2e-6 * (name != "stop_gradient")
            with self.subTest(formula):
                results = self.results(formula, f"x={x}")
                self.assertAlmostEqual(results["value"], f(x, *rest), places=14)
                self.assertAlmostEqual(results["gradient"]["x"], slope, places=8)

    def test_variables_may_be_unused_or_take_the_name_of_a_constant(self):
        results = self.results("e", "e=5", "_unused2=1", "--hessian")
        self.assertEqual((results["value"], results["gradient"]), (5, {"e": 1, "_unused2": 0}))
        self.assertEqual(results["hessian"]["e"], {"e": 0, "_unused2": 0})
        self.assertEqual(self.results("2", "--hessian")["hessian"], {})

    def test_a_formula_may_start_with_a_minus(self):
        self.assertEqual(self.results("-x", "x=2")["value"], -2)
        self.assertEqual(self.results("--", "--x", "x=2")["value"], 2)

    def test_tables(self):
        tables = tables_of(self.wengert("grad", "x*x*y", "x=3", "y=2", "--hessian").stdout)
        self.assertEqual(tables["Forward"][-1], ("#3 = mul(#2, y)", [18]))
        self.assertEqual(tables["Backward"][-2:], [("#2 mul -> x", [2, 3, 6])] * 2)
        self.assertEqual(tables["Result"], [("value", [18]), ("d/dx", [12]), ("d/dy", [9])])
        self.assertEqual(tables["Hessian"], [("x", [4, 6]), ("y", [6, 0])])

    def test_a_branch_not_taken_shows_its_local_gradient_and_adds_nothing(self):
        tables = tables_of(self.wengert("grad", "max(sqrt(x), 1)", "x=0").stdout)
        self.assertEqual(tables["Backward"][-1][1], [0, math.inf, 0])
        self.assertEqual(tables["Result"][-1], ("d/dx", [0]))

    def test_an_infinite_upstream_stops_where_nothing_was_selected(self):
        tables = tables_of(self.wengert("grad", "sqrt(relu(x))", "x=-1").stdout)
        self.assertEqual(tables["Backward"][-1][1], [math.inf, 0, 0])
        self.assertEqual(tables["Result"][-1], ("d/dx", [0]))

    def test_zero_times_infinity_is_not_shown_as_zero(self):
        self.assertEqual(self.results("cos(sqrt(x))", "x=0")["gradient"], {"x": "NaN"})
        tables = tables_of(self.wengert("grad", "cos(sqrt(x))", "x=0").stdout)
        self.assertEqual(str(tables["Backward"][-1][1]), "[0.0, inf, nan]")
        self.assertEqual(str(tables["Result"][-1][1]), "[nan]")

    def test_parts_that_take_no_gradient(self):
        for formula, slopes in {
            "3": [0, 0],
            "x > 1": [0, 0],
            "stop_gradient(x)": [0, 0],
            "stop_gradient(x) * y + (x > 1)": [0, 2],
            "where(x, y, exp(1))": [0, 1],
        }.items():
            with self.subTest(formula):
                words = [formula, "x=2", "y=3", "--hessian", "--dot", "f.dot", "--export", "f.c"]
                self.assertEqual(list(self.results(*words)["gradient"].values()), slopes)
                rows = tables_of(self.wengert("grad", *words).stdout)["Result"]
                self.assertEqual(rows[1:], [("d/dx", slopes[:1]), ("d/dy", slopes[1:])])

    def test_dot_holds_the_formula_alone(self):
        self.wengert("grad", "sin(speed)", "speed=1", "--dot", "plain.dot")
        self.wengert("grad", "sin(speed)", "speed=1", "--dot", "more.dot", "--hessian", "--json")
        self.assertIn("speed", self.succeed("dot", "-Tsvg", "plain.dot").stdout)
        self.succeed("cmp", "plain.dot", "more.dot")

    def assert_points_at(self, formula, rest, message):
        """The caret stands under the start of `rest`."""
        result = self.assert_refused(["grad", formula, "x=1"], message, status=USAGE)
        _, echo, caret = result.stderr.splitlines()
        self.assertEqual((caret.strip(), result.stdout), ("^", ""))
        self.assertEqual(echo[len(caret) - 1 :][:20], rest[:20])
        self.assertLess(len(echo), 140)

    def test_a_mistake_is_pointed_at(self):
        for formula, rest, message in [
            ("", "", "expected a number, a name or '('"),
            ("x +", "", "expected a number"),
            ("x\t+ * 2", "* 2", "expected a number"),
            ("x * π", "π", "expected a number"),
            ("2x", "x", "expected an operator"),
            ("x + 1 = 1", "= 1", "expected an operator"),
            ("x = 1", "x = 1", "x already has a value"),
            ("a = x; a = 2; a", "a = 2; a", "a already has a value"),
            ("x + 1; x", "x + 1; x", "only the last step may have no name"),
            ("a = [1, 2]; a * x", "a * x", "must be one number; put it in sum"),
            ("sum([1, 2] + [1, 2, 3])", "+ [1, 2, 3])", "[2] and [3] do not broadcast"),
            ("[1, 2] @ [[1, 2]]", "@ [[1, 2]]", "inner sizes 2 and 1 differ"),
            ("sum([[1, 2], [x]])", "[[1, 2], [x]])", "value 0 is [2], but value 1 is [1]"),
            ("sum([1, 2], 1)", "sum([1, 2], 1)", "axis 1 is out of range"),
            ("sum([1, 2], x)", "x)", "expected an axis"),
            ("norm([3, 4], 1)", "1)", "norm(x, axis=0)"),
            ("|x|", "|x|", "norm(x) or abs(x)"),
            ("np.sum(x)", "np.sum(x)", "no prefix"),
            ("x.sum()", ".sum()", "as sum(x)"),
            ("a = x a", "a", "';' between steps"),
            ("[1, x][2]", "2]", "index 2 is outside"),
            ("[1, x][0.5]", "0.5]", "expected an index"),
            ("svm_loss([1, x], 0.5)", "svm_loss([1, x], 0.5)", "must be whole"),
            ("cross_entropy([1, x], 2)", "cross_entropy([1, x], 2)", "2"),
            ("(x + 1", "", "')'"),
            ("x + 1) * 2", ") * 2", "closes nothing"),
            ("x * yy + 1", "yy + 1", "'yy' has no value"),
            ("1 + sine(x)", "sine(x)", "unknown function 'sine'"),
            ("sin x", "x", "expected '(' after the function sin"),
            ("max(x 1)", "1)", "','"),
            ("2 * max(x)", "max(x)", "max takes 2 arguments, not 1"),
            ("sin(1, 2, 3, 4)", "sin(1, 2, 3, 4)", "sin takes 1 argument, not 4"),
            ("x + .", ".", "expected digits"),
            ("x + 1e999", "1e999", "too large"),
            ("0 < x < 1", "< 1", "do not chain"),
            ("x+" * 500 + "?" + "+x" * 500, "?" + "+x" * 500, "expected a number"),
        ]:
            with self.subTest(formula):
                self.assert_points_at(formula, rest, message)

    def test_depth_is_limited_and_length_is_not(self):
        self.assertEqual(self.results("(" * 200 + "x" + ")" * 200, "x=4")["value"], 4)
        self.assertEqual(self.results("+".join("x" * 50000), "x=1")["gradient"], {"x": 50000})
        for opening in ["(", "+-", "x^", "sin(", "["]:
            self.assert_refused(["grad", opening * 20000 + "x", "x=1"], "200 deep", status=USAGE)

    def test_bad_values(self):
        for arguments, message in [
            ([], "needs a formula"),
            (["x", "+", "1"], "expected NAME=VALUE, not '+'"),
            (["x", 'x"=1'], "expected NAME=VALUE"),
            (["x", "x=one"], "x must be a finite number, not 'one'"),
            (["x", "x="], "x must be a finite number"),
            (["x", "x=[1,", "2]"], "the list of x is not closed; one with spaces needs quotes"),
            (["x", "x=[[1,2],[3]]"], "not as long as the first"),
            (["x", "x=[[1,2],3]"], "all rows must be nested alike"),
            (["x", "x=[1 2; 3 4]"], "a matrix is written as"),
            (["x", "x=[]"], "expected a finite number"),
            (["x", "x=[nan]"], "expected a finite number"),
            (["x", "x=[1]2"], "nothing after the last"),
            (["x", "x=" + "[" * 9 + "1" + "]" * 9], "at most 8 deep"),
            (["x", "x=1", "x=2"], "x is given a value twice"),
        ]:
            self.assert_refused(["grad", *arguments], message, status=USAGE)
