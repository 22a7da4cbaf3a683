"""The hints of `suggest` in C files: through the protocol, and in Neovim."""

import os

import pytest
from editing import CURSOR, SERVER, Editor
from harness import BUNDLEGEN, ROOT, build, require, run_tool
from lsprotocol import types
from pytest_lsp import client_capabilities

EDL = """\
enclave { // café 😀
    trusted {
        public int get(void);
        public void set(int x);
    };
};
"""
APP = """\
#include "store_u.h"

int exchange(sgx_enclave_id_t eid, int x)
{
    int old = 0;
    /* é😀 */ ‸get(eid, &old);
    set(eid, x);
    return old;
}
"""
ENCLAVE = """
#include "store_t.h"
static int value;
int get(void) { return value; }
void set(int x) { value = x; }
"""
MAIN = """
#include "host.h"
int exchange(sgx_enclave_id_t eid, int x);
int main(void)
{
    sgx_enclave_id_t eid = create_enclave(ENCLAVE_PATH);
    exchange(eid, 4);
    printf("%d", exchange(eid, 5));
}
"""


@pytest.fixture
def project(tmp_path):
    require("clang-19")
    (tmp_path / "store.edl").write_text(EDL)
    (tmp_path / "app.c").write_text(APP.replace(CURSOR, ""))
    (tmp_path / "Makefile").touch()  # marks the root
    return tmp_path


def check_merged(project):
    source = (project / "app.c").read_text()
    assert "get(eid" not in source.replace("_get(eid", "")
    assert "/* é😀 */" in source
    assert "\n    bundle " in (project / "store.edl").read_text()
    (project / "out").mkdir()
    hosts = [MAIN, project / "app.c"]
    program = build(project / "out", edl=project / "store.edl", enclave=ENCLAVE, host=hosts)
    assert program.run().stdout == "4"


@pytest.mark.asyncio
async def test_a_hint_edits_both_files_but_never_outdated_text(project):
    client = await SERVER.start()
    capabilities = client_capabilities("visual-studio-code")
    await client.initialize_session(types.InitializeParams(capabilities, root_uri=project.as_uri()))
    try:
        editor = Editor(client, project)
        editor.type(APP, "app.c")
        (hint,) = await editor.diagnostics("app.c", until=len, seconds=280)
        assert hint.code == "merge"
        assert editor.place(hint.related_information[0].location)[2].startswith("get")

        cursor = editor.cursor
        await editor.show("\n" + EDL, "store.edl")
        await editor.diagnostics("app.c", until=lambda found: not found)
        editor.cursor = cursor
        assert not await editor.actions()

        (project / "store.edl").write_text("\n" + EDL)
        client.text_document_did_save(types.DidSaveTextDocumentParams(editor.document("store.edl")))
        await editor.diagnostics("app.c", until=len)
        (action,) = (await editor.actions()).values()
        for name, text in editor.applied(action).items():
            (project / name).write_text(text)
    finally:
        await client.shutdown_session()
        await client.stop()
    check_merged(project)


def test_neovim_applies_a_merge_hint(project, tmp_path_factory):
    nvim = require("nvim")
    if "NVIM v0." in (version := run_tool(nvim, "--version")) and int(version.split(".")[1]) < 11:
        pytest.skip("the settings need Neovim 0.11")
    environment = {
        **os.environ,
        "SETTINGS": str(ROOT / "editors/neovim"),
        "BUNDLEGEN": str(BUNDLEGEN),
        "XDG_STATE_HOME": str(tmp_path_factory.mktemp("state")),
    }
    script = ROOT / "tests/editors/apply_hint.lua"
    said = run_tool(nvim, "--clean", "--headless", "-n", "-l", script, cwd=project, env=environment)
    assert said == "merge edl edlBlock"
    check_merged(project)
