"""Writes bridges in the shape of sgx_edger8r's, so that the splice is tested without an SDK.

The shape is what the splice relies on: the names of stubs, bridges and tables, which of them are
static, their order, and the calls of sgx_ecall. It copies no buffers, and so refuses them.
"""

import sys
from pathlib import Path

from bundlegen.model.load import load
from bundlegen.model.options import Options


def block(function):
    """The struct in which the result and the arguments cross."""
    members = [item.type.declare(f"ms_{item.name}") for item in function.parameters]
    if not function.result.is_void:
        members.insert(0, function.result.declare("ms_retval"))
    inside = "".join(f"\t{member};\n" for member in members)
    return f"typedef struct {{\n{inside}}} ms_{function.name}_t;\n" if members else ""


def bridge(function, name):
    arguments = ", ".join(f"ms->ms_{item.name}" for item in function.parameters)
    start = f"ms_{function.name}_t* ms = pms;" if block(function) else "(void)pms;"
    store = "" if function.result.is_void else "ms->ms_retval = "
    return (
        f"static sgx_status_t SGX_CDECL {name}(void* pms)\n"
        f"{{\n\t{start}\n\t{store}{function.name}({arguments});\n\treturn SGX_SUCCESS;\n}}\n"
    )


def stub(function, head, leading, storage, crossing, ending=""):
    has_result = not function.result.is_void
    parameters = [*leading, *([function.result.pointer().declare("retval")] if has_result else [])]
    parameters += [item.type.declare(item.name) for item in function.parameters]
    lines = [f"ms_{function.name}_t* ms = {storage};" if block(function) else "void* ms = NULL;"]
    lines += [f"ms->ms_{item.name} = {item.name};" for item in function.parameters]
    lines.append(f"sgx_status_t status = {crossing};")
    if has_result:
        lines.append("if (status == SGX_SUCCESS && retval) *retval = ms->ms_retval;")
    inside = "".join(f"\t{line}\n" for line in [*lines, ending, "return status;"])
    return f"{head}({', '.join(parameters) or 'void'})\n{{\n{inside}}}\n"


def trusted(interface):
    ecalls, ocalls = interface.ecalls, interface.ocalls
    yield f'#include "{interface.name}_t.h"\n#include "sgx_trts.h"\n'
    yield from map(block, interface.functions)
    yield from (bridge(ecall, f"sgx_{ecall.name}") for ecall in ecalls)
    rows = ", ".join(f"{{(void*)(uintptr_t)sgx_{e.name}, {not e.public:d}, 0}}" for e in ecalls)
    row = "struct {void* address; uint8_t is_private, is_switchless;}"
    yield f"const struct {{size_t count; {row} rows[{len(ecalls)}];}}"
    yield f"g_ecall_table = {{{len(ecalls)}, {{{rows}}}}};\n"
    cells = (", ".join(f"{ecall.name in ocall.allow:d}" for ecall in ecalls) for ocall in ocalls)
    rows = ", ".join(f"{{{row}}}" for row in cells)
    yield f"const struct {{size_t count; uint8_t rows[{len(ocalls)}][{len(ecalls)}];}}"
    yield f"g_dyn_entry_table = {{{len(ocalls)}, {{{rows}}}}};\n"
    for ocall in ocalls:
        head, crossing = f"sgx_status_t SGX_CDECL {ocall.name}", f"sgx_ocall({ocall.id}, ms)"
        ending = "sgx_ocfree();" if block(ocall) else ""
        yield stub(ocall, head, [], "sgx_ocalloc(sizeof *ms)", crossing, ending)


def untrusted(interface, prefix):
    name, ocalls = interface.name, interface.ocalls
    yield f'#include "{name}_u.h"\n'
    yield from map(block, interface.functions)
    yield from (bridge(ocall, f"{name}_{ocall.name}") for ocall in ocalls)
    rows = ", ".join(f"(void*){name}_{ocall.name}" for ocall in ocalls)
    yield f"static const struct {{size_t count; void* rows[{len(ocalls)}];}}"
    yield f"ocall_table_{name} = {{{len(ocalls)}, {{{rows}}}}};\n"
    for ecall in interface.ecalls:
        head, storage = f"sgx_status_t {prefix}{ecall.name}", f"&(ms_{ecall.name}_t){{0}}"
        crossing = f"sgx_ecall(eid, {ecall.id}, &ocall_table_{name}, ms)"
        yield stub(ecall, head, ["sgx_enclave_id_t eid"], storage, crossing)


def main(*flags_and_file):
    interface = load(flags_and_file[-1], Options()).interface
    for function in interface.functions:
        assert not function.marked, "sgx_edger8r knows no marks"
        assert not any(item.copy for item in function.parameters), "the stand-in copies no buffers"
    prefix = f"{interface.name}_" if "--use-prefix" in flags_and_file else ""
    for letter, pieces in (("t", trusted(interface)), ("u", untrusted(interface, prefix))):
        Path(f"{interface.name}_{letter}.c").write_text("\n".join(pieces))
        Path(f"{interface.name}_{letter}.h").write_text("")


if __name__ == "__main__":
    main(*sys.argv[1:])
