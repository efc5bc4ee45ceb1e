"""The installed wengert.hpp, on templates that were written for double, and with Eigen."""

import os

from harness import ROOT, InstalledTest

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]


class CppTest(InstalledTest):
    compiler = os.environ.get("CXX", "c++")

    def check(self, *flags):
        source, ours = ROOT / "tests/tools/cpp_checks.cpp", self.pkg_config("--cflags", "--libs")
        self.succeed(self.compiler, "-std=c++17", *WARNINGS, *flags, source, *ours)
        self.assertEqual(self.succeed("./a.out").stdout, "done\n")

    def test_templates_guards_and_errors(self):
        self.check()

    def test_eigens_small_matrices(self):
        eigen = self.run_program("env", "-i", "pkg-config", "--cflags-only-I", "eigen3")
        if eigen.returncode:
            self.skipTest("Eigen is not installed")
        self.check("-DWITH_EIGEN", "-isystem", eigen.stdout.strip().removeprefix("-I"))

    def test_the_header_compiles_alone_without_warnings(self):
        (self.folder / "use.cpp").write_text("#include <wengert.hpp>\n")
        flags = ["-fsyntax-only", "-Wconversion", *WARNINGS, *self.pkg_config("--cflags")]
        for standard in ("c++17", "c++20"):
            self.succeed(self.compiler, f"-std={standard}", *flags, "use.cpp")
