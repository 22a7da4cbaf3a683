"""The form in which a hazard is written down."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Scenario:
    """Templates of C or C++ that serve for a program on either side.

    Write each crossing call as the host would, with `eid`: in the enclave that is dropped. `@name`
    is a name of the scenario's own. `$name` is a key of `choose`, or else a hole of grammar.py.
    The shared functions are in support/. `note` prints a number, and `record` adds one to a digest
    that is printed at the end.
    """

    name: str
    body: str  # a block of the program's function, which sees the grammar's variables
    # Alternatives, of which one serves the whole scenario. The key "x y" takes pairs.
    choose: dict[str, list] = field(default_factory=dict)

    caller: str = ""  # definitions before the program's function
    header: str = ""  # declarations for all the files of its side
    elsewhere: str = ""  # definitions in a file of its side that lacks the generated header
    callee: str = ""  # definitions on the other side

    calls: str = ""  # EDL, one to a line and without `public`: what the program calls
    calls_back: str = ""  # likewise, what the callee calls on the program's side
    bundles: str = ""  # EDL, outside both sections

    # Features of flavours.py; "host" or "enclave" for the program's side; "c++ caller" or
    # "c++ callee".
    needs: tuple[str, ...] = ()
    needs_worker: bool = False  # a wrong mark shows only in switchless mode
    ends_enclave: bool = False  # nothing may follow it
