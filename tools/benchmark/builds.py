"""The builds of wengert that race: this checkout's, and that of the commit named by --against."""

from dataclasses import dataclass
from pathlib import Path

from .programs import BenchmarkError, note, output_of

COMMAND, LIBRARY = "tools/command/wengert", "libwengert.a"
FIRST_RELEASE = "04a479b"  # 0.1.0, over which some targets ask for a gain


@dataclass(frozen=True)
class Build:
    name: str  # as a contender
    source: Path
    folder: Path

    @property
    def command(self) -> Path:
        return self.folder / COMMAND

    @property
    def real_nets(self) -> Path:
        return self.folder / "tools/benchmark/real_nets/real_nets"

    @property
    def science(self) -> Path:
        return self.folder / "tools/benchmark/science/science"

    @property
    def sparse(self) -> Path:
        return self.folder / "tools/benchmark/science/sparse"

    @property
    def link_flags(self) -> list[str]:
        """For a C program that uses this build's library."""
        return [f"-I{self.source / 'core'}", str(self.folder / LIBRARY), "-lm", "-pthread"]


def hash_of(repository: Path, revision: str) -> str:
    query = ["rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"]
    try:
        return output_of(["git", "-C", str(repository), *query]).strip()
    except BenchmarkError as error:
        raise BenchmarkError(f"{repository} has no commit '{revision}'; {error}") from error


def unpack(repository: Path, commit: str, source: Path) -> None:
    """An archive, unlike a worktree, leaves no trace in the repository."""
    source.mkdir(parents=True, exist_ok=True)
    archive = source.with_suffix(".tar")
    output_of(["git", "-C", str(repository), "archive", "--output", str(archive), commit])
    output_of(["tar", "-xf", str(archive), "-C", str(source)])
    archive.unlink()


def build_commit(repository: Path, revision: str, cache: Path) -> Build:
    """The cache is keyed by the commit's hash, so a branch that has moved is built again."""
    commit = hash_of(repository, revision)
    build = Build(commit[:7], cache / commit / "source", cache / commit / "build")
    if not (build.folder / "build.ninja").exists():
        note(f"Building {build.name} in {build.folder}")
        unpack(repository, commit, build.source)
        output_of(["meson", "setup", "-Dtests=disabled", str(build.folder), str(build.source)])
    output_of(["ninja", "-C", str(build.folder), LIBRARY, COMMAND])
    return build
