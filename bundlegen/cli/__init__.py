"""The command line. Each command is a module here, imported only when it runs."""

import gc
import os
import sys
from importlib import import_module

from bundlegen import __version__

COMMANDS = {
    "generate": "write NAME_t.[ch] and NAME_u.[ch], as sgx_edger8r does (the default)",
    "check": "report errors and lints, and write nothing",
    "describe": "print the resolved interface as JSON",
    "lower": "print the interface as one plain EDL file",
    "init": "create a small working project",
    "wrap-sdk": "make a stand-in for SGX_SDK, for builds that fix the generator's path",
    "optimize": "build, trace, mark, rewrite and verify a program, and keep what wins",
    "migrate": "mark the functions of a legacy EDL file",
    "suggest": "find calls worth merging in C and C++ source",
    "verify": "check that the marks keep a program's behaviour",
    "trace": "record the enclave calls of a program",
    "report": "analyse a recorded trace",
    "lsp": "run the language server",
}

_INTEGRATIONS = {"--cmake-dir": "cmake", "--make-fragment": "bundlegen.mk", "--rust-crate": "rust"}

_HELP = """\
usage: bundlegen [COMMAND] [OPTION...] FILE...

A drop-in sgx_edger8r whose marked calls cross into an SGX enclave without transitions.

commands:
{commands}

options:
  --help           show this text; `bundlegen COMMAND --help` shows a command's options
  --version        show the version
  --cmake-dir      print the folder of the CMake package
  --make-fragment  print the path of the make fragment
  --rust-crate     print the folder of the crate for build.rs

exit status: 0 success, 1 a fault in the input, 2 a wrong command line
"""


def main(argv: list[str] | None = None) -> int:
    if argv is None:
        # A run builds many small objects and no cycles: collecting often only costs time.
        gc.set_threshold(200_000)
    try:
        status = _dispatch(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except SystemExit as request:  # argparse's way to end
        if isinstance(request.code, str):
            print(request.code, file=sys.stderr)
            return 1
        return request.code or 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as failure:
        if os.environ.get("BUNDLEGEN_DEBUG"):
            raise
        print(f"error: {_explain(failure)}", file=sys.stderr)
        return 1
    return status


def _dispatch(arguments: list[str]) -> int:
    first = arguments[0] if arguments else None
    if first in (None, "-h", "--help"):
        commands = "\n".join(f"  {name:<10}{job}" for name, job in COMMANDS.items())
        print(_HELP.format(commands=commands), end="", file=sys.stdout if first else sys.stderr)
        return 0 if first else 2
    if first == "--version":
        print(f"bundlegen {__version__}")
        return 0
    if first in _INTEGRATIONS:
        from bundlegen.resources import INTEGRATION

        print(INTEGRATION / _INTEGRATIONS[first])
        return 0
    command, rest = (first, arguments[1:]) if first in COMMANDS else ("generate", arguments)
    status: int = import_module(f"bundlegen.cli.{command.replace('-', '_')}").main(rest)
    return status


def _explain(failure: Exception) -> str:
    if isinstance(failure, OSError):
        return str(failure)
    return (
        f"internal fault in bundlegen: {type(failure).__name__}: {failure}\n"
        "Please report it, with the output of the same command under BUNDLEGEN_DEBUG=1."
    )
