"""Joins the bridges that sgx_edger8r writes with our own.

The SDK's tables come from sgx_edger8r, so it must see every function. Where the bridge is ours, it
is given `void f(void)`, a placeholder that only keeps f's row. Its text is then included as it is,
between macros that rename each placeholder's definition. A row of its tables names the function
with no parenthesis, which no such macro touches, and so the row reaches our function.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from bundlegen.backends.c import comments, names
from bundlegen.backends.c.edger8r.limits import has_plain_types, plain_functions
from bundlegen.backends.c.layout import fold
from bundlegen.model.interface import Function, Interface, Side
from bundlegen.model.types import CType, Kind
from bundlegen.plan.interface import Calls, Plan
from bundlegen.plan.names import stub_name

# Intel's code is not written for -Wconversion, and its placeholders go unused.
_IGNORED_WARNINGS = (
    *("conversion", "sign-conversion", "sign-compare", "type-limits"),
    *("unused-function", "unused-variable"),
)


def delegated_functions(interface: Interface) -> set[str]:
    """Those whose stubs and bridges sgx_edger8r writes."""
    own = {function.name for function in interface.functions if function.marked or function.spins}
    if any(ocall.deferred for ocall in interface.ocalls):
        # Intel's workers know nothing of a thread's queue, so our stubs look at it first.
        own |= {ocall.name for ocall in interface.ocalls if ocall.transition_using_threads}
    return plain_functions(interface) - own


def needs_no_splice(interface: Interface) -> bool:
    """Whether sgx_edger8r can write the whole of all four files."""
    delegated = delegated_functions(interface)
    return has_plain_types(interface) and all(f.name in delegated for f in interface.functions)


def with_placeholders(plan: Plan) -> Interface:
    """The interface that sgx_edger8r is given."""
    return replace(plan.interface, ecalls=_rows(plan.ecalls), ocalls=_rows(plan.ocalls), bundles=())


def splice(plan: Plan, side: Side, bridges: str) -> str:
    """`bridges` is the C file that sgx_edger8r wrote for that side."""
    macros = dict(_enclave_macros(plan) if side is Side.TRUSTED else _host_macros(plan))
    before = [
        comments.marker("Intel's bridges"),
        "",
        "/* They stand as sgx_edger8r wrote them. These macros join them to the code above. */",
        *_placeholder_prototypes(plan, side),
        *(f"#define {name}{definition}" for name, definition in macros.items()),
        "",
        "#pragma GCC diagnostic push",
        *(f'#pragma GCC diagnostic ignored "-W{warning}"' for warning in _IGNORED_WARNINGS),
    ]
    after = ["#pragma GCC diagnostic pop", "", *(f"#undef {name}" for name in macros)]
    return "\n".join([fold("\n".join(before)), bridges, *after, ""])


def _rows(calls: Calls) -> tuple[Function, ...]:
    own = {row.name for row in calls.own_rows}
    void = CType("void", Kind.VOID)
    return tuple(
        replace(row, result=void, parameters=(), propagate_errno=False) if row.name in own else row
        for row in calls.sdk_table
    )


def _placeholder_prototypes(plan: Plan, side: Side) -> Iterable[str]:
    """The stubs are not static in Intel's text. A static prototype before them makes them so."""
    calls, parameter = plan.ecalls, "sgx_enclave_id_t"
    if side is Side.TRUSTED:
        calls, parameter = plan.ocalls, "void"
    placeholders = (names.placeholder(row.name) for row in calls.own_rows)
    return (f"__attribute__((unused)) static sgx_status_t {p}({parameter});" for p in placeholders)


def _renamed(row: Function) -> str:
    return f"(...) {names.placeholder(row.name)}(__VA_ARGS__)"


def _enclave_macros(plan: Plan) -> Iterator[tuple[str, str]]:
    for ecall in plan.ecalls.own_rows:
        yield ecall.name, "() (void)0"
        yield names.ecall_bridge(ecall.name), _renamed(ecall)
    for ocall in plan.ocalls.own_rows:
        yield ocall.name, _renamed(ocall)


def _host_macros(plan: Plan) -> Iterator[tuple[str, str]]:
    for ocall in plan.ocalls.own_rows:
        yield ocall.name, "() (void)0"
        yield names.ocall_bridge(plan.interface, ocall.name), _renamed(ocall)
    for wrapped in plan.wrapped_ocalls:
        if wrapped.is_delegated:
            bridge = names.ocall_bridge(plan.interface, wrapped.name)
            yield bridge, f"(...) {names.inner_bridge(wrapped.name)}(__VA_ARGS__)"
    for ecall in plan.ecalls.own_rows:
        yield stub_name(ecall, plan.interface, plan.settings.use_prefix), _renamed(ecall)
    if plan.has_marks:
        # Every ecall passes the runtime, which tracks nesting and frees a TCS when it must.
        for crossing in ("sgx_ecall", "sgx_ecall_switchless"):
            call = (
                f"bundlegen_ecall_send_unmarked(eid, &bundlegen_own_interface, {crossing}, id, ms)"
            )
            yield crossing, f"(eid, id, ocalls, ms) {call}"
    if creator := plan.thread_ocall:
        yield creator.name, f"(self) {names.CREATE_THREAD}({creator.name}, self)"
