"""Times wengert beside its peers, and prints a table for each suite."""

import argparse
import os
import re
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from .builds import Build, build_commit
from .lab import Lab
from .programs import ROOT, BenchmarkError, note
from .report import publish
from .suites import SUITES, SUITES_FOR_TWO_BUILDS


def parse_arguments() -> argparse.Namespace:
    summaries = "\n".join(f"  {name:10}{suite.__doc__}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(
        prog="tools/bench",
        description=__doc__,
        epilog=f"suites:\n{summaries}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    cpus = len(os.sched_getaffinity(0))
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="default: all, or all that take --against")
    add("--only", metavar="REGEX", type=re.compile, default="", help="only the rows that match")
    add("--write", action="store_true", help="put the results in docs/performance.md")
    add("--venv", metavar="DIR", type=Path, help="for the peers (default: in the build folder)")
    add("--rounds", metavar="N", type=int, default=5, help="default: 5")
    add("--threads", metavar="N", type=int, default=min(2, cpus), help="and CPUs (default: 2)")
    add("--seed", metavar="N", type=int, default=1, help="draws the five shapes (default: 1)")
    add("--against", metavar="COMMIT", help="build this commit, and race it as one more contender")
    add("--no-peers", action="store_true", help="with --against: race only the two builds")
    add("--kernels", metavar="SET", help="wengert's, such as avx2 (default: the CPU's best)")
    arguments = parser.parse_args()
    if mistake := mistake_in(arguments, cpus):
        parser.error(mistake)
    return arguments


def mistake_in(given: argparse.Namespace, cpus: int) -> str | None:
    if unknown := set(given.suites) - set(SUITES):
        return f"no suite is named {', '.join(sorted(unknown))}; choose from {', '.join(SUITES)}"
    if given.rounds < 1 or not 1 <= given.threads <= cpus:
        return f"--rounds must be 1 or more, and --threads from 1 to {cpus}"
    if given.write and (given.only.pattern or given.rounds < 5):
        return "--write takes whole suites, and five rounds or more"
    if given.write and (given.against or given.kernels):
        return "--write takes neither --against nor --kernels"
    if given.no_peers and not given.against:
        return "--no-peers needs --against, or there is nothing to race"
    if given.against and not set(given.suites) <= set(SUITES_FOR_TWO_BUILDS):
        return f"--against is only for the suites {', '.join(SUITES_FOR_TWO_BUILDS)}"
    return None


def run_suite(lab: Lab, name: str, write: bool) -> bool:
    """False if it was skipped, or --only left it nothing to do."""
    start = monotonic()
    lab.used.clear()
    report = SUITES[name](lab)
    if not report.rows and not report.comparisons:
        return False
    caption = f"`tools/bench {name}` on {lab.conditions(report.summary)}."
    print(f"\n## {name}\n\n{report.for_terminal(caption, lab.baseline)}\n", flush=True)
    if write:
        publish(name, report.for_page(caption), report.chart)
    note(f"{name} took {monotonic() - start:.0f} s")
    return True


def make_lab(given: argparse.Namespace, scratch: Path) -> Lab:
    folder = Path(os.environ["WENGERT_BUILD_DIR"]).resolve()
    return Lab(
        Build("wengert", ROOT, folder),
        (given.venv or folder / "peers").absolute(),
        scratch,
        given.threads,
        given.rounds,
        given.seed,
        given.only,
        baseline=build_commit(ROOT, given.against, folder / "against") if given.against else None,
        with_peers=not given.no_peers,
    )


def main() -> None:
    given = parse_arguments()
    if given.kernels:
        os.environ["WENGERT_KERNELS"] = given.kernels
    names = given.suites or (SUITES_FOR_TWO_BUILDS if given.against else SUITES)
    with TemporaryDirectory() as scratch, closing(make_lab(given, Path(scratch))) as lab:
        skipped = [name for name in names if not run_suite(lab, name, given.write)]
    if len(skipped) == len(names):
        raise BenchmarkError("nothing was timed")
    if skipped and given.write:
        note(f"These were skipped, and keep their old tables: {', '.join(skipped)}")


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"tools/bench: {error}")
