"""What the suites share: the options, and peers that are installed and built on first use."""

import os
import platform
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from .builds import Build
from .programs import KEEP_MEMORY, ROOT, BenchmarkError, Program, Server, note, output_of

HERE = Path(__file__).parent
ADEPT = "adept=2.0.5"
PEER_FLAGS = ["-O3", "-march=native"]
if platform.machine() == "x86_64":
    PEER_FLAGS.append("-mprefer-vector-width=512")
# Flags of /proc/cpuinfo, the newest first.
INSTRUCTION_SETS = {"avx512_bf16": "AVX512_BF16", "avx512f": "AVX-512", "avx2": "AVX2"}


def cpu_name() -> str:
    """A virtual machine's CPU may be just "AMD EPYC", so this adds its newest instruction set."""
    facts = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", facts)
    sets = [f" with {name}" for flag, name in INSTRUCTION_SETS.items() if flag in facts.split()]
    return "".join([model[1] if model else platform.machine(), *sets[:1]])


@dataclass
class Lab:
    build: Build
    venv: Path
    scratch: Path
    threads: int
    rounds: int
    seed: int
    only: re.Pattern[str]
    baseline: Build | None = None  # from --against
    with_peers: bool = True
    used: dict[str, str] = field(default_factory=dict)  # versions of the current suite's peers
    servers: dict[tuple[str, int], Server] = field(default_factory=dict)

    @property
    def builds(self) -> list[Build]:
        return [self.build, self.baseline] if self.baseline else [self.build]

    def wants(self, workload: str) -> bool:
        return self.only.search(workload) is not None

    def bench(self, *arguments: object, build: Build | None = None) -> Program:
        command = (build or self.build).command
        return Program([command, "bench", *arguments, "--seconds"], self.threads)

    def python(self, *arguments: str) -> str:
        return output_of([str(self.venv / "bin/python"), *arguments]).strip()

    def install(self, *packages: str) -> None:
        """A version that the venv already has is kept."""
        if not (self.venv / "bin/python").exists():
            output_of([sys.executable, "-m", "venv", str(self.venv)])
        for package in set(packages) - set(self.used):
            query = f"from importlib.metadata import version; print(version('{package}'))"
            try:
                self.used[package] = self.python("-c", query)
            except BenchmarkError:
                note(f"Installing {package} in {self.venv}")
                self.python("-m", "pip", "install", "-c", str(HERE / "requirements.txt"), package)
                self.used[package] = self.python("-c", query)

    def openblas_flags(self) -> list[str]:
        """Also notes its kernels, since OPENBLAS_CORETYPE can hold it to slower ones."""
        self.install("scipy-openblas32")
        query = "import scipy_openblas32 as blas; print(blas.get_openblas_config().split()[-2])"
        self.used["OpenBLAS kernels"] = self.python("-c", query)
        home = next(self.venv.glob("lib/*/site-packages/scipy_openblas32"))
        return [f"-I{home}/include", f"-L{home}/lib", f"-Wl,-rpath,{home}/lib", "-lscipy_openblas"]

    def adept(self) -> Path:
        """Adept's side of the scalar problems. Debian does not have the library."""
        home = self.venv / "adept"
        if not (home / "include/adept.h").exists():
            note(f"Installing Adept in {home}")
            channel = "--override-channels", "--channel", "conda-forge"
            output_of(["micromamba", "create", "--yes", "--prefix", str(home), *channel, ADEPT])
        self.used["Adept"] = ADEPT.split("=")[1]
        flags = [f"-I{home}/include", f"{home}/lib/libadept.a", "-fopenmp"]
        return self.compile("science_adept.cpp", flags=flags)

    def casadi(self, name: str, driver: str, *generator: str) -> list[Program]:
        """The C that a module of peers/ writes, at two levels of optimization."""
        self.install("casadi")
        source = self.scratch / f"{name}.c"
        if not source.exists():
            generate = self.python_peer(generator[0], 1, *generator[1:], source)
            output_of(generate.command(), generate.environment())
        return [
            Program([self.compile(driver, flags=[str(source), level, "-lm"], name=name + level)], 1)
            for level in ("-O2", "-O3")
        ]

    def compile(self, *sources: str, flags: list[str], name: str = "") -> Path:
        """A program from files in native/, built once for each name (default: the last file's)."""
        program = self.scratch / (name or Path(sources[-1]).stem)
        compiler = "c++" if sources[-1].endswith(".cpp") else "cc"
        paths = [str(HERE / "native" / source) for source in sources]
        if not program.exists():
            output_of([compiler, *PEER_FLAGS, f"-I{ROOT}", *paths, "-o", str(program), *flags])
        return program

    def python_peer(self, module: str, cpus: int, *arguments: object) -> Program:
        variables = {
            **KEEP_MEMORY,
            "PYTHONPATH": str(HERE),
            "JAX_PLATFORMS": "cpu",
            "TORCHINDUCTOR_CACHE_DIR": str(self.venv / "torch-cache"),
        }
        words = [self.venv / "bin/python", "-m", f"peers.{module}", *arguments]
        return Program(words, cpus, variables)

    def server(self, library: str, cpus: int) -> Server:
        if (library, cpus) not in self.servers:
            self.servers[library, cpus] = Server(self.python_peer("serve", cpus))
        return self.servers[library, cpus]

    def close(self) -> None:
        for server in self.servers.values():
            server.close()

    def conditions(self, summary: str) -> str:
        machine = f"{cpu_name()}, {self.threads} of its {os.cpu_count()} CPUs"
        peers = "".join(f"; {name} {version}" for name, version in sorted(self.used.items()))
        chosen = os.environ.get("WENGERT_KERNELS")
        kernels = f"; wengert's {chosen} kernels" if chosen else ""
        return f"{machine}{kernels}; {summary} of {self.rounds} rounds{peers}"
