"""`bundlegen migrate` with a trace, and with the sources."""

import json
import os
import shutil
from pathlib import Path

import pytest
from harness import BUNDLEGEN, ROOT, SDK, require, run_tool


@pytest.mark.parametrize("sdk", ["", *([SDK] if SDK else [])], ids=lambda s: "sdk" if s else "sim")
def test_the_guide_from_a_trace_to_fewer_transitions(migrate, sdk):
    ignored = shutil.ignore_patterns("build", "*.db")
    shutil.copytree(ROOT / "examples/legacy", ".", ignore=ignored, dirs_exist_ok=True)
    # Left to itself, the runtime may use no worker on a busy machine.
    environment = {**os.environ, "BUNDLEGEN_MODE": "switchless"}

    def build_and_trace(name):
        run_tool("make", "-j2", f"SGX_SDK={sdk}", f"BUNDLEGEN={BUNDLEGEN}")
        output = run_tool(BUNDLEGEN, "trace", "-o", name, "--", "build/app", env=environment)
        report = json.loads(run_tool(BUNDLEGEN, "report", name, "--format=json"))
        return output, report["run"]["transitions"]

    output, transitions = build_and_trace("before.db")
    assert "12226 of 20000 payments" in output
    assert transitions == 2 * 20000 + 12226 + 3

    result = migrate("ledger.edl", "--trace=before.db", "--write")
    hot = dict.fromkeys(["transfer", "balance", "append_journal"], "bundle")
    cold = dict.fromkeys(["open_ledger", "read_all", "print_notice"], "leave")
    assert result["actions"] == hot | cold
    assert migrate("ledger.edl", "--trace=before.db")["files"] == []

    new_output, new_transitions = build_and_trace("after.db")
    assert new_output == output
    if len(os.sched_getaffinity(0)) > 1:  # a worker needs a CPU
        assert new_transitions < transitions


@pytest.mark.parametrize("option", ["--trace=a.edl", "--trace=none.db", "-p."])
def test_evidence_that_cannot_be_read_changes_nothing(migrate, option):
    text = "enclave { trusted { public void f(void); }; };"
    Path("a.edl").write_text(text)
    assert migrate("a.edl", option, "--write", status=1)["diagnostics"][0]["code"] == "E001"
    assert Path("a.edl").read_text() == text


SOURCES = {
    "a.edl": """\
enclave {
    trusted {
        public void set(int x);
        public int get(void);
        public int recall(void);
        public void begin(void);
        public void finish(void);
    };
};
""",
    "enclave.c": """
#include "a_t.h"
#include "sgx_thread.h"
static int value;
static __thread int mine;
static sgx_thread_mutex_t guard;
void set(int x) { value = x; }
int get(void) { return value; }
int recall(void) { return mine++; }
void begin(void) { sgx_thread_mutex_lock(&guard); }
void finish(void) { sgx_thread_mutex_unlock(&guard); }
""",
    "host.c": """
#include "a_u.h"
int exchange(sgx_enclave_id_t eid, int x)
{
    int old;
    get(eid, &old);
    set(eid, x);
    return old;
}
""",
}


def test_the_sources_show_risks_and_bundles(migrate, tmp_path):
    require("clang-19")
    for name, text in SOURCES.items():
        Path(name).write_text(text)
    database = [
        {"directory": str(tmp_path), "file": name, "arguments": ["cc", "-c", name]}
        for name in ("enclave.c", "host.c", "gone.c")
    ]
    Path("compile_commands.json").write_text(json.dumps(database))
    assert "    bundle " not in migrate("a.edl", "-p.", "--exclude=set")["diff"]

    result = migrate("a.edl", "-p.", "--write")
    risky = dict.fromkeys(["recall", "begin", "finish"], "direct")
    assert result["actions"] == {"set": "bundle", "get": "bundle", **risky}
    assert "thread-local `mine`" in result["reasons"]["recall"]
    assert "holding `guard`" in result["reasons"]["begin"]
    assert any("gone.c was not read" in note for note in result["notes"])
    assert result["files"] == ["a.edl"]
    assert len(json.loads(run_tool(BUNDLEGEN, "describe", "a.edl"))["bundles"]) == 1
    assert migrate("a.edl", "-p.")["files"] == []
