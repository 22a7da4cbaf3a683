"""Every name that generated C makes from a name of the user's, less the public ones of the plan.

They read `bundlegen_<role>_of_<NAME>`. No role and no name of the runtime contains `_of_`, so they
collide neither with each other nor with the runtime. The rest are spelt as sgx_edger8r spells them.
"""

from collections.abc import Callable

from bundlegen.model.interface import Function, Interface, Side
from bundlegen.plan.frames import Field, Role
from bundlegen.plan.names import ENTRY_ECALL, identifier

_LETTERS = {Side.TRUSTED: "t", Side.UNTRUSTED: "u"}

# Calls the ocall that starts a thread, after it has made sure of a TCS.
CREATE_THREAD = "bundlegen_transition_create_thread"


def _role(role: str) -> Callable[[str], str]:
    return lambda name: f"bundlegen_{role}_of_{name}"


# Of a function.
frame = _role("frame")
descriptor = _role("function")
fields = _role("fields")
describe_buffers = _role("buffers")
apply_lengths = _role("lengths")
clear_padding = _role("clear_padding")
run = _role("run")
run_many = _role("run_many")
body = _role("body")
invalidate = _role("invalidate")
cache = _role("cache")
entries = _role("entries")
crossing = _role("crossing")  # of an ocall that spins: the stub that really leaves
call_in_bundle = _role("call")
placeholder = _role("placeholder")
inner_bridge = _role("bridge")  # of an unmarked ocall, behind the one that the SDK calls

# Of a struct with copied members.
deep_struct = _role("struct")
describe_members = _role("members")

# Of a parameter.
string_size = _role("string_size")
step = _role("step")
room = _role("room")  # the bytes of its copy, in a bundle
macro_parameter = _role("operand")  # its own name might also be a type's

# Of a list of functions.
table = _role("table")


def frame_type(function: str) -> str:
    return f"struct {frame(function)}"


def pattern(number: int) -> str:
    return f"bundlegen_pattern_{number}"


def prefetch(number: int) -> str:
    return f"bundlegen_prefetch_{number}"


def member(field: Field) -> str:
    """In the frame."""
    match field.role:
        case Role.RESULT:
            return "retval"
        case Role.ERRNO:
            return "bundlegen_errno"
        case Role.STRING_SIZE:
            return string_size(field.name)
    return field.name


# As sgx_edger8r spells them.


def file(interface: Interface, side: Side, extension: str) -> str:
    return f"{interface.name}_{_LETTERS[side]}.{extension}"


def header_guard(interface: Interface, side: Side) -> str:
    return f"{identifier(interface.name)}_{_LETTERS[side]}_H__".upper()


def type_guard(name: str) -> str:
    return f"_{name}"


def ocall_guard(name: str) -> str:
    return f"{name.upper()}_DEFINED__"


def ecall_bridge(name: str) -> str:
    return f"sgx_{name}"


ENTRY_BRIDGE = ecall_bridge(ENTRY_ECALL)


def ocall_bridge(interface: Interface, name: str) -> str:
    return f"{identifier(interface.name)}_{name}"


def ocall_table(interface: Interface) -> str:
    return f"ocall_table_{identifier(interface.name)}"


def sdk_crossing(function: Function) -> str:
    """The SDK's function through which an unmarked call crosses."""
    name = "sgx_ecall" if function.side is Side.TRUSTED else "sgx_ocall"
    return f"{name}_switchless" if function.transition_using_threads else name
