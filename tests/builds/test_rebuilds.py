"""The make fragment and the CMake package rebuild what a change reaches, and nothing else."""

import os
import shutil
import subprocess

import pytest
from harness import BUNDLEGEN, ROOT, SDK, BuildError, require, run_tool

OUTPUT = "tickets: open\ngate: a ticket came twice\n1000 issued, 1001 checked, 1000 inside\n"
SETUPS = [("fragment", ""), ("Unix Makefiles", ""), ("Ninja", "")]
SETUPS += [("fragment", SDK), ("Ninja", SDK)] if SDK else []


def configure(source, build, *options):
    package = run_tool(BUNDLEGEN, "--cmake-dir").strip()
    run_tool(require("cmake"), "-S", source, "-B", build, f"-DBundlegen_DIR={package}", *options)


class Project:
    """A copy of examples/two_enclaves, in which `tickets` alone imports one more file."""

    def __init__(self, folder, system, sdk):
        # CMake must cope with spaces; make cannot.
        self.source = folder / ("source" if system == "fragment" else "my source")
        self.build = self.source / "build"
        ignored = shutil.ignore_patterns("build")
        shutil.copytree(ROOT / "examples/two_enclaves", self.source, ignore=ignored)
        self.edit("tickets.edl", "    trusted", '    from "extra.edl" import *;\n    trusted')
        (self.source / "extra.edl").write_text('#include "limits.inc"\nenclave { };\n')
        (self.source / "limits.inc").write_text("#define LIMIT 1\n")
        (self.source / "unused.edl").write_text("enclave { };\n")
        if system == "fragment":
            self.edit("Makefile", "../..", str(ROOT))
            settings = [f"SGX_SDK={sdk}", f"BUNDLEGEN={BUNDLEGEN}", "CFLAGS=-O0"]
            self.command = ["make", "-j8", "-C", self.source, *settings]
        else:
            require("ninja")
            configure(self.source, self.build, "-G", system, f"-DSGX_SDK={sdk}")
            self.command = ["cmake", "--build", self.build, "-j8"]

    def edit(self, name, old, new):
        text = (self.source / name).read_text()
        assert old in text
        (self.source / name).write_text(text.replace(old, new))

    def rebuilt(self, *touched):
        """The names of the products that a build writes after these files are touched."""
        for name in touched:
            os.utime(self.source / name)
        before = self._products()
        run_tool(*self.command)
        return {path.name for path, time in self._products().items() if before.get(path) != time}

    def _products(self):
        patterns = ("*_[tu].[ch]", "*.o", "*.so", "app")
        paths = (path for pattern in patterns for path in self.build.rglob(pattern))
        return {path: path.stat().st_mtime_ns for path in paths if path.is_file()}


@pytest.mark.parametrize(
    ("system", "sdk"), SETUPS, ids=[f"{system}-{'sdk' if sdk else 'sim'}" for system, sdk in SETUPS]
)
def test_a_parallel_build_and_its_rebuilds(tmp_path, system, sdk):
    project = Project(tmp_path, system, sdk)
    assert {"app", "gate.signed.so", "tickets.signed.so"} <= project.rebuilt()
    assert run_tool(project.build / "app") == OUTPUT
    assert project.rebuilt() == set()
    assert project.rebuilt("unused.edl") == set()
    assert project.rebuilt("tickets.c") == {"tickets.c.o", "tickets.so", "tickets.signed.so"}

    def check_only_tickets_follows(rebuilt):
        assert {"tickets_t.c", "tickets_u.c", "tickets.signed.so", "app"} <= rebuilt
        assert not [name for name in rebuilt if name.startswith("gate")]

    check_only_tickets_follows(project.rebuilt("extra.edl"))
    if not sdk:
        check_only_tickets_follows(project.rebuilt("limits.inc"))
        project.edit("tickets.edl", 'from "extra.edl" import *;', "")
        (project.source / "extra.edl").unlink()
        check_only_tickets_follows(project.rebuilt())
    assert project.rebuilt() == set()
    assert run_tool(project.build / "app") == OUTPUT


@pytest.mark.parametrize("sdk", ["", *([SDK] if SDK else [])], ids=lambda s: "sdk" if s else "sim")
def test_cmake_with_subfolders_a_library_and_every_keyword(tmp_path, sdk):
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.20)
            project(p CXX)
            find_package(Bundlegen REQUIRED)
            add_subdirectory(inner)
            add_executable(app app.cpp)
            target_link_libraries(app PRIVATE vault::host)""",
        "inner/CMakeLists.txt": """
            find_package(Bundlegen REQUIRED)
            add_library(helper STATIC helper.c)
            target_link_libraries(helper PUBLIC Bundlegen::trusted)
            bundlegen_add_enclave(vault EDL api.v1.edl SOURCES vault.c CONFIG one.xml KEY key.pem
                                  SEARCH_PATH ../shared EDL_FLAGS -DRESULT=size_t)
            target_link_libraries(vault PRIVATE helper)""",
        "inner/api.v1.edl": 'enclave { from "lib.edl" import *; };',
        "shared/lib.edl": "enclave { trusted { public RESULT f([in, string] char *s); }; };",
        "inner/one.xml": "<EnclaveConfiguration><TCSNum>1</TCSNum></EnclaveConfiguration>",
        "inner/helper.c": '#include <string.h>\nsize_t span(char *s) { return strspn(s, "ab"); }',
        "inner/vault.c": '#include "api.v1_t.h"\nsize_t span(char *);\n'
        "size_t f(char *s) { return span(s); }",
        "app.cpp": """
            #include "api.v1_u.h"
            #include "sgx_urts.h"
            int main() {
                sgx_enclave_id_t eid;
                size_t n;
                char text[] = "abbac";
                return sgx_create_enclave("inner/vault.signed.so", 1, 0, 0, &eid, 0) ||
                       f(eid, &n, text) || n != 4;
            }""",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    if sdk:
        run_tool("openssl", "genrsa", "-3", "-out", tmp_path / "inner/key.pem", "3072")
    configure(tmp_path, tmp_path / "build", f"-DSGX_SDK={sdk}")
    run_tool("cmake", "--build", tmp_path / "build", "-j4", "--target", "app")
    assert subprocess.run(["./app"], cwd=tmp_path / "build").returncode == 0


@pytest.mark.parametrize(
    ("option", "complaint"),
    [("-DSGX_SDK=/nowhere", "has no bin/x64/sgx_sign"), ("-DSGX_MODE=HW", "needs Intel's SDK")],
)
def test_cmake_refuses_a_platform_that_is_not_there(tmp_path, option, complaint):
    with pytest.raises(BuildError, match=complaint):
        configure(ROOT / "examples/two_enclaves", tmp_path, "-DSGX_SDK=", option)


# As in the SDK's samples, the C file has no recipe: it appears when its header is made.
SAMPLE_MAKEFILE = """\
all: App/e_u.o Enclave/e_t.o
App/e_u.h: Enclave/e.edl
\tcd App && $(SGX_EDGER8R) --untrusted ../Enclave/e.edl
Enclave/e_t.h: Enclave/e.edl
\tcd Enclave && $(SGX_EDGER8R) --trusted e.edl
App/e_u.c: App/e_u.h
Enclave/e_t.c: Enclave/e_t.h
App/e_u.o Enclave/e_t.o: %.o: %.c
\tcp $< $@
"""


def test_one_make_after_migrate_rebuilds_the_objects_of_a_sample(tmp_path):
    for name in ("App", "Enclave"):
        (tmp_path / name).mkdir()
    (tmp_path / "Makefile").write_text(SAMPLE_MAKEFILE)
    (tmp_path / "Enclave/e.edl").write_text("enclave { trusted { public int f(int x); }; };")
    make = ["make", "-C", tmp_path, f"SGX_EDGER8R={BUNDLEGEN}"]
    run_tool(*make)
    run_tool(BUNDLEGEN, "migrate", "e.edl", "--write", cwd=tmp_path / "Enclave")
    run_tool(*make)
    for name in ("App/e_u.o", "Enclave/e_t.o"):
        assert "bundlegen_" in (tmp_path / name).read_text()
