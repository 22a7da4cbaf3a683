"""From programs to the files of one build, and from those files back to a program."""

import json
import re
import textwrap

from harness import build
from harness.platforms import Simulator

from random_programs.sides import OTHER, SERVICES_EDL, SUPPORT, compiled_on, declared_on, served_by

SIDES = "host", "enclave"
GENERATED_HEADER = {"host": "test_u.h", "enclave": "test_t.h"}
# The comments around a program's text outlast a fix.
MARKED = re.compile(r"(?ms)^ */\* program (\d+) \*/\n.*?/\* end \*/\n")


def write_project(folder, flavour, programs):
    folder.mkdir(parents=True)
    files = {"test.edl": _edl(flavour, programs)}
    for side in SIDES:
        files |= _sources(side, flavour, programs)
    for name, text in files.items():
        (folder / name).write_text(text)
    commands = [
        _command(path, side)
        for side in (SIDES if flavour.enclave_source_given else ["host"])
        for path in _files_of(folder, side)
    ]
    (folder / "compile_commands.json").write_text(json.dumps(commands, indent=1))


def build_project(folder, target, sanitizer=None):
    return build(
        target,
        edl=folder / "test.edl",
        host=_files_of(folder, "host"),
        enclave=_files_of(folder, "enclave"),
        cflags=["-O0", "-g0", "-pipe"],
        sanitizer=sanitizer,
        tcs=8,
        policy="bound",  # so that thread-locals last from one ecall to the next
        heap=1 << 20,
    )


def read_project(folder):
    return {path.name: path.read_text() for path in sorted(folder.iterdir()) if path.is_file()}


def seed_at(text, line):
    """The program to which this line of a file belongs, or None for shared code."""
    offset = sum(map(len, text.splitlines(keepends=True)[: line - 1]))
    return next((int(m[1]) for m in MARKED.finditer(text) if m.start() <= offset < m.end()), None)


def text_of(files, seed):
    """All that the files hold of one program, with the bundles that it calls."""
    own = "".join(
        f"// {name}\n{found[0]}"
        for name, text in files.items()
        for found in MARKED.finditer(text)
        if int(found[1]) == seed
    )
    shared_edl = MARKED.sub("", files["test.edl"])
    bundles = re.finditer(r"(?ms)^ *bundle [^(]*?(\w+)\(.*?\};\n", shared_edl)
    return own + "".join(found[0] for found in bundles if re.search(rf"\b{found[1]}\b", own))


def _gathered(programs, *place):
    return "".join(
        f"\n/* program {program.seed} */\n{program.parts[place]}\n/* end */\n"
        for program in programs
        if place in program.parts
    )


def _edl(flavour, programs):
    trusted = "int read_notes([out, count=256] long long *notes);\n"
    if "enclave programs" in flavour.features:
        trusted += "void run_in_enclave(int seed, int n);\n"
    trusted = declared_on("enclave", trusted + SERVICES_EDL) + _gathered(programs, "enclave", "edl")
    untrusted = "void print_for_enclave(int x);\n" + served_by("host", SERVICES_EDL)
    untrusted += _gathered(programs, "host", "edl")
    items = [
        'from "sgx_tstdc.edl" import *;\n' if "threads" in flavour.features else "",
        "struct pair { int x; int y; };\n",
        f"trusted {{\n{_indent(trusted)}}};\n",
        f"untrusted {{\n{_indent(untrusted)}}};\n",
        _gathered(programs, "both", "bundles"),
    ]
    return f"enclave {{\n{_indent(''.join(items))}}};\n"


def _sources(side, flavour, programs):
    def support(name):
        return (SUPPORT / name).read_text()

    suffix = flavour.language(side)
    own_header = f'#include "{side}_shared.h"\n'
    both_headers = f'{own_header}#include "{GENERATED_HEADER[side]}"\n'
    header = [support("common.h"), support(f"{side}.h"), _gathered(programs, side, "header")]
    shared = [
        both_headers,
        compiled_on(side, served_by(OTHER[side], support("common.c"))),
        support(f"{side}.c"),
        served_by(side, support("services.c")),
    ]
    own = [both_headers, _gathered(programs, side, "programs"), _dispatch(side, flavour, programs)]
    return {
        f"{side}_shared.h": "\n".join(header),
        f"{side}_shared.{suffix}": "\n".join(shared),
        f"{side}_programs.{suffix}": "\n".join(own),
        f"{side}_elsewhere.{suffix}": own_header + _gathered(programs, side, "elsewhere"),
    }


def _dispatch(side, flavour, programs):
    """A switch, since a table would take every program's address."""
    has_enclave_programs = "enclave programs" in flavour.features
    if side == "enclave" and not has_enclave_programs:
        return ""
    cases = [f"case {p.seed}: {p.function}(n); break;\n" for p in programs if p.side == side]
    if side == "host" and has_enclave_programs:
        cases.append("default: note(run_in_enclave(eid, seed, n));\n")
    name = "run_on_host" if side == "host" else "run_in_enclave"
    switch = f"switch (seed) {{\n{''.join(cases)}}}\n"
    return f"void {name}(int seed, int n) {{\n{_indent(switch)}}}\n"


def _files_of(folder, side):
    return sorted(folder.glob(f"{side}_*.c*"))


def _command(path, side):
    folders = [Simulator.include, *([Simulator.include / "tlibc"] if side == "enclave" else [])]
    compiler = "g++" if path.suffix == ".cpp" else "gcc"
    arguments = [compiler, *(f"-I{folder}" for folder in folders), "-c", path.name]
    return {"directory": str(path.parent), "file": path.name, "arguments": arguments}


def _indent(text):
    return textwrap.indent(text, "    ")
