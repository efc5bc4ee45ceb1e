"""A suite's results as Markdown, and their place in docs/performance.md."""

import re
from dataclasses import dataclass, field

from .builds import FIRST_RELEASE, Build
from .programs import ROOT, BenchmarkError
from .race import Race

PAGE = ROOT / "docs/performance.md"


@dataclass
class Report:
    columns: list[str]
    rows: list[list[str]] = field(default_factory=list)
    targets: list[list[str]] = field(default_factory=list)
    chart: str = ""  # SVG
    time_unit: str = "Microseconds"  # of a race's readings
    summary: str = "medians"  # what the table's times are of the rounds
    comparisons: list[list[str]] = field(default_factory=list)  # with the build of --against

    def compare(
        self,
        workload: str,
        race: Race,
        baseline: Build | None,
        mode: str = "",
        gain: float | None = 1,
    ) -> None:
        """Adds a row for the contenders "wengert" + mode and, if there is one, the baseline's.

        If the baseline is 0.1.0, `gain` is a target. By default it is only to be no slower.
        """
        if not baseline:
            return
        ours, theirs = f"wengert{mode}", f"{baseline.name}{mode}"
        ratios = race.ratios(theirs, ours)
        figures = map(figure, [race.median(ours), race.median(theirs), race.ratio(theirs, ours)])
        self.comparisons.append(
            [workload, *figures, f"{figure(min(ratios))} to {figure(max(ratios))}"]
        )
        if gain and baseline.name == FIRST_RELEASE:
            self.at_least(f"{workload}: speed over 0.1.0", race.ratio(theirs, ours), gain)

    def at_least(self, what: str, value: float, bound: float, unit: str = "x") -> None:
        self.judge(what, f"{figure(value)}{unit}", f"at least {bound:g}{unit}", value >= bound)

    def at_most(self, what: str, value: float, bound: float, unit: str = "x") -> None:
        self.judge(what, f"{figure(value)}{unit}", f"at most {bound:g}{unit}", value <= bound)

    def judge(self, what: str, measured: str, target: str, is_met: bool) -> None:
        self.targets.append([what, measured, target, "yes" if is_met else "**no**"])

    def for_page(self, caption: str) -> str:
        """The measurements alone: a target is a developer's aim, not a fact about the product."""
        return f"{table(self.columns, self.rows)}\n\n{caption}"

    def for_terminal(self, caption: str, baseline: Build | None) -> str:
        parts = [table(self.columns, self.rows)] if self.rows else []
        if self.targets:
            parts.append(table(["", "Measured", "Target", "Met"], self.targets))
        if baseline and self.comparisons:
            columns = [self.time_unit, "wengert", baseline.name, f"Speed over {baseline.name}"]
            parts.append(table([*columns, "Range of the rounds"], self.comparisons))
        return "\n\n".join([*parts, caption])


def figure(value: float) -> str:
    """Three digits, or all those of a whole number."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def table(columns: list[str], rows: list[list[str]]) -> str:
    """Padded, so that it also reads well on a terminal."""
    first, *others = (max(4, *map(len, column)) for column in zip(columns, *rows, strict=True))
    rule = ["-" * first, *("-" * (width - 1) + ":" for width in others)]
    lines = [
        [label.ljust(first), *map(str.rjust, cells, others)]
        for label, *cells in [columns, rule, *rows]
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def with_section(page: str, suite: str, text: str) -> str:
    """The page, with the text between this suite's two comments."""
    start, end = f"<!-- tools/bench {suite} -->", "<!-- end -->"
    old = re.search(f"{start}.*?{end}", page, re.DOTALL)
    if not old:
        raise BenchmarkError(f"{PAGE} has no place for this suite: add {start} and {end}")
    return page.replace(old[0], f"{start}\n\n{text}\n\n{end}")


def publish(suite: str, text: str, chart: str) -> None:
    if chart:
        (PAGE.parent / f"performance-{suite}.svg").write_text(chart)
        text = f"![The times of the table below, as bars](performance-{suite}.svg)\n\n{text}"
    PAGE.write_text(with_section(PAGE.read_text(), suite, text))
