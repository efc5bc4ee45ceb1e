"""Fetches the last commit as a Meson subproject, which compiles the whole library anew."""

import json

from harness import ROOT, ToolTest
from projects import EXAMPLE_OUTPUT, write_project


class SubprojectTest(ToolTest):
    def test_a_wrap_on_a_git_url_builds_the_library_alone(self):
        wrap = self.folder / "subprojects/wengert.wrap"
        write_project(self.folder, meson="meson.build", ini=wrap)
        wrap.write_text(wrap.read_text().replace("URL", ROOT.as_uri()))
        with (self.folder / "example.c").open("a") as example:
            # The library has a private header of the same name as the C library's.
            example.write("#include <memory.h>\n#include <wengert_models.h>\n")
            example.write("#ifdef CORE_MEMORY_H\n#error a private header is on the path\n#endif\n")

        self.succeed("meson", "setup", "build", "--wrap-mode", "forcefallback")
        self.succeed("meson", "compile", "-C", "build")
        self.assertEqual(self.succeed("build/example").stdout, EXAMPLE_OUTPUT)

        def introspect(what):
            return json.loads(self.succeed("meson", "introspect", "build", what).stdout)

        programs = [
            each["name"] for each in introspect("--targets") if each["type"] == "executable"
        ]
        self.assertEqual(programs, ["example"])
        self.assertEqual(introspect("--installed"), {})
        commands = json.loads((self.folder / "build/compile_commands.json").read_text())
        unoptimized = [each["file"] for each in commands if " -O2 " not in each["command"]]
        self.assertEqual(unoptimized, ["../example.c"])
