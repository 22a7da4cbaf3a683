"""The text of NAME_t.rs and NAME_u.rs."""

import json
import os
from collections.abc import Collection

from bundlegen import __version__
from bundlegen.backends.rust import definitions
from bundlegen.backends.rust.functions import Form, rust_function
from bundlegen.backends.rust.spelling import Speller
from bundlegen.backends.templates import new_environment
from bundlegen.edl.printer import print_declaration
from bundlegen.model.interface import Enumeration, Interface, Side
from bundlegen.plan.entries import EntryKind
from bundlegen.plan.interface import Plan, Settings, make_plan


def generate_rust(
    interface: Interface, sides: Collection[Side], settings: Settings, module: str | None
) -> dict[tuple[Side, str], bytes]:
    """`module` has the types and constants of the headers."""
    plan = make_plan(interface, settings)
    letters = {Side.TRUSTED: "t", Side.UNTRUSTED: "u"}
    return {
        (side, f"{interface.name}_{letters[side]}.rs"): _text(plan, side, module).encode()
        for side in sides
    }


def _text(plan: Plan, side: Side, module: str | None) -> str:
    interface, is_host = plan.interface, side is Side.UNTRUSTED
    speller = Speller(interface, module)
    remote, local = (plan.ecalls, plan.ocalls) if is_host else (plan.ocalls, plan.ecalls)
    plans = [*remote.functions, *(item for item in local.functions if not item.is_bundle)]
    functions = {item.name: rust_function(item, speller) for item in plans}
    bound = [function for function in functions.values() if function]
    enums = (item for item in interface.types if isinstance(item, Enumeration))
    template = new_environment().get_template("bindings.rs.j2")
    return template.render(
        version=__version__,
        file=json.dumps(os.path.basename(interface.path)),
        side=side,
        is_host=is_host,
        records=list(definitions.records(speller)),
        enumerations=[definitions.enumeration(item, speller) for item in enums],
        called=[function for function in bound if function.plan.source.side is not side],
        defined=[function for function in bound if function.plan.source.side is side],
        left_out=[name for name, function in functions.items() if not function],
        declaration=print_declaration,
        EntryKind=EntryKind,
        Form=Form,
    )
