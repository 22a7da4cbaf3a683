"""How long the language server takes from an edit to its diagnostics."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from bundlegen.diagnostics.source import read_source

TARGET_NS = 150e6
ECALLS, OCALLS = 207, 56  # as in TaLoS, a TLS library in an enclave
PARAMETERS = (
    "[user_check] SSL *s, long option",
    "[user_check] SSL_CTX *context, [in, string] const char *file, int type",
    "[user_check] SSL *s, [out, size=n] void *buffer, size_t n, [out] int *error",
    "[in, size=n] const unsigned char *data, size_t n, [user_check] const EVP_MD *digest",
)


def generated_edl() -> str:
    def functions(prefix: str, count: int) -> str:
        return "".join(f"        {prefix}_{n}({PARAMETERS[n % 4]});\n" for n in range(count))

    return (
        '#define UNUSED 1\nenclave {\n    from "sgx_tstdc.edl" import *;\n    include "ssl.h"\n'
        f"    trusted {{\n{functions('public int ecall', ECALLS)}    }};\n"
        f"    untrusted {{\n{functions('int ocall', OCALLS)}    }};\n}};\n"
    )


class Session:
    def __init__(self, server: "subprocess.Popen[bytes]") -> None:
        assert server.stdin and server.stdout
        self._input, self._output = server.stdin, server.stdout

    def send(self, method: str, params: object, **more: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self._input.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._input.flush()

    def receive(self) -> Any:
        length = 0
        while header := self._output.readline().strip():
            name, _, value = header.partition(b":")
            length = int(value) if name.lower() == b"content-length" else length
        return json.loads(self._output.read(length))

    def errors(self) -> int:
        while (message := self.receive()).get("method") != "textDocument/publishDiagnostics":
            pass
        return sum(found["severity"] == 1 for found in message["params"]["diagnostics"])


def measure(path: Path, edits: int) -> list[int]:
    """Nanoseconds for each edit. They break the last declaration and mend it, in turn."""
    sound = read_source(str(path))
    broken = ") @;".join(sound.rsplit(");", 1))
    uri, times = path.resolve().as_uri(), []
    command = [sys.executable, "-m", "bundlegen", "lsp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        session = Session(server)
        session.send("initialize", {"capabilities": {}, "processId": None, "rootUri": None}, id=1)
        session.receive()
        document = {"uri": uri, "languageId": "edl", "version": 0, "text": sound}
        session.send("textDocument/didOpen", {"textDocument": document})
        at_first = session.errors()
        for version in range(1, edits + 1):
            change = {
                "textDocument": {"uri": uri, "version": version},
                "contentChanges": [{"text": broken if version % 2 else sound}],
            }
            start = time.perf_counter_ns()
            session.send("textDocument/didChange", change)
            errors = session.errors()
            times.append(time.perf_counter_ns() - start)
            if (errors > at_first) != bool(version % 2):
                raise SystemExit(f"the diagnostics of {path} did not follow the edit")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="an EDL file (default: a generated one)")
    parser.add_argument("--quick", action="store_true", help="a smoke run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        generated = Path(folder, "large.edl")
        generated.write_text(generated_edl())
        times = measure(args.file or generated, 4 if args.quick else 40)
    result = {"name": "editor/diagnostics", "unit": "ns", "median": statistics.median(times)}
    print(json.dumps({**result, "at_most": TARGET_NS}))


if __name__ == "__main__":
    main()
