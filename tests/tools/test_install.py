"""The installed library, command and man page, as docs/install.md says to use them."""

import os
import re
import unittest

from harness import ROOT, InstalledTest
from projects import EXAMPLE_OUTPUT, write_project

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Wundef", "-Werror"]


class ProjectTest(InstalledTest):
    def assert_both_run(self, folder):
        for name, shared in [("example", True), ("example-static", False)]:
            self.assertEqual(self.succeed(folder / name).stdout, EXAMPLE_OUTPUT)
            needs = self.succeed("readelf", "--dynamic", folder / name).stdout
            self.assertEqual("[libwengert.so.0]" in needs, shared)

    def test_make(self):
        write_project(self.folder, make="Makefile")
        self.succeed("make", "example", "example-static")
        self.assert_both_run(self.folder)

    def test_cmake(self):
        write_project(self.folder, cmake="CMakeLists.txt")
        self.succeed("cmake", "-B", "build")
        self.succeed("cmake", "--build", "build")
        self.assert_both_run(self.folder / "build")

    def test_cmake_refuses_a_version_that_is_too_old(self):
        for version, is_found in [("0.1", True), ("0.99", False), ("1.0", False)]:
            (self.folder / "CMakeLists.txt").write_text(
                "cmake_minimum_required(VERSION 3.13)\nproject(example NONE)\n"
                f"find_package(wengert {version} CONFIG QUIET)\n"
                "message(STATUS found=${wengert_FOUND})\n"
            )
            (package,) = self.prefix.rglob("cmake/wengert")
            said = self.succeed("cmake", "-B", version, f"-Dwengert_DIR={package}").stdout
            self.assertIn(f"found={is_found:d}", said)

    def test_cpp(self):
        write_project(self.folder)
        (self.folder / "more.cpp").write_text(
            "#include <wengert_models.h>\n"
            "wgt_var total(wgt_var x, size_t rows) {\n"
            "    wgt_file_free(NULL);\n"
            "    return wgt_sum(wgt_reshape(x, WGT_SHAPE(rows, -1)), WGT_AXES(0, 1));\n"
            "}\n"
        )
        flags = ["-std=c++11", *WARNINGS, *self.pkg_config("--cflags", "--libs")]
        self.succeed("c++", "-x", "c++", "example.c", "more.cpp", *flags)
        self.assertEqual(self.succeed("./a.out").stdout, EXAMPLE_OUTPUT)

    def test_each_header_compiles_alone_without_warnings(self):
        flags = ["-fsyntax-only", *WARNINGS, *self.pkg_config("--cflags")]
        for header in ("wengert.h", "wengert_models.h"):
            (self.folder / "use").write_text(f"#include <{header}>\n")
            self.succeed(os.environ.get("CC", "cc"), "-std=c11", *flags, "-x", "c", "use")
            self.succeed(os.environ.get("CXX", "c++"), "-std=c++11", *flags, "-x", "c++", "use")

    def test_an_empty_list_of_sizes_or_axes_does_not_compile(self):
        flags = ["-fsyntax-only", *self.pkg_config("--cflags")]
        for macro in ("WGT_SHAPE", "WGT_AXES", "WGT_KEEP_AXES"):
            use = f"#include <wengert.h>\nvoid f(void) {{ (void){macro}(LIST); }}\n"
            (self.folder / "use.c").write_text(use)
            self.succeed("cc", "-DLIST=1", *flags, "use.c")
            with self.assertRaises(AssertionError):
                self.succeed("cc", "-DLIST=", *flags, "use.c")

    def test_pkg_config_knows_the_version(self):
        self.assertEqual(self.pkg_config("--modversion"), [os.environ["WENGERT_VERSION"]])


class LibraryTest(InstalledTest):
    def setUp(self):
        super().setUp()
        (self.shared,) = self.prefix.rglob("libwengert.so")

    def symbols(self, *options):
        return set(self.succeed("nm", "-j", *options).stdout.split())

    def test_it_exports_just_what_the_headers_declare(self):
        header = "".join(file.read_text() for file in self.prefix.glob("include/*.h"))
        declared = set(re.findall(r"(?m)^WGT_API [^(]*?(wgt_\w+)\(", header))
        self.assertEqual(self.symbols("--dynamic", "--defined-only", self.shared), declared)

    def test_the_static_library_keeps_to_its_prefixes(self):
        names = self.symbols("--extern-only", "--defined-only", self.shared.with_suffix(".a"))
        self.assertEqual({name[:4] for name in names if not name.endswith(":")}, {"wgt_", "wgi_"})

    def test_it_needs_only_libc_libm_and_pthreads(self):
        entries = self.succeed("readelf", "--dynamic", self.shared).stdout
        needed = set(re.findall(r"\(NEEDED\).*\[(.*?)\.so", entries))
        self.assertEqual(needed - {"libpthread", "ld-linux-aarch64"}, {"libc", "libm"})

    def test_it_calls_pthreads_only_if_it_was_built_with_them(self):
        imported = " ".join(self.symbols("--dynamic", "--undefined-only", self.shared))
        self.assertEqual("pthread_" in imported, bool(os.environ["WENGERT_HAS_THREADS"]))

    @unittest.skipUnless(os.environ["WENGERT_OPTIMIZATION"] == "2", "not the default build")
    def test_stripped_it_stays_small(self):
        self.succeed("strip", self.shared)
        self.assertLess(self.shared.stat().st_size, 2_000_000)


class CommandTest(InstalledTest):
    def test_it_trains_saves_and_evaluates(self):
        recipe = ["--lr", "0.03", "--init-scale", "0.05", "--batch-size", "10", "--epochs", "5"]
        self.wengert("train", "--data", ROOT / "tools/digits", *recipe, "--save", "model")
        result = self.wengert("eval", "model").stdout
        self.assertGreater(float(re.search(r"acc_test:(\S+)", result)[1]), 0.9)

    def test_the_man_page_has_every_command_and_flag(self):
        page = self.prefix / "share/man/man1/wengert.1"
        shown = self.succeed("groff", "-man", "-ww", "-Tascii", "-P-cbou", page)
        self.assertEqual(shown.stderr, "")
        words = " ".join(shown.stdout.split())
        for command in re.findall(r"(?m)^  (\w+)  ", self.wengert("--help").stdout):
            self.assertIn(f"wengert {command} ", words)
            for line in self.wengert(command, "--help").stdout.split("Options:")[1].splitlines():
                self.assertIn(" ".join(line.split()), words)
