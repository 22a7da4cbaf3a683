"""The language server in EDL files, through the protocol."""

import asyncio
import random

import pytest
import pytest_asyncio
import pytest_lsp
from editing import CURSOR, SERVER, Editor
from harness import ROOT
from lsprotocol import types
from pytest_lsp import LanguageClient, client_capabilities

pytestmark = pytest.mark.asyncio(loop_scope="module")

LIBRARY = """\
enclave {
    struct point { int x; int y; };
    trusted {
        // Looks <b>up</b> a key.
        [memoize] public int lookup(uint32_t key);
        public void plain(void);
    };
};
"""
# The comments hold characters of one, two and four bytes, and what only Python calls a line end.
MAIN = """\
enclave { /* \x0c \u2028 */
    from "lib.edl" import *;
    enum colour { RED, GREEN };
    trusted {
        /* é😀 */ [invalidates(lookup(key))] public void put(uint32_t key, int value);
        public int send([in, count=n] const int *items, size_t n, [out] struct point *at);
    };
    untrusted {
        void note([in, string] const char *text) allow(put);
    };
    bundle int upsert(uint32_t key, [in] struct point *p) {
        int old = /* 😀 */ lookup(key);
        for (int i = 0; i < 2; i++)
            put(key, p->y + old + i + RED);
        return old;
    };
};
"""


def at(marked):
    """MAIN, with the cursor where `marked` has it."""
    assert MAIN.count(marked.replace(CURSOR, "")) == 1
    return MAIN.replace(marked.replace(CURSOR, ""), marked)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my prøject")
    (folder / "lib.edl").write_text(LIBRARY)
    (folder / "other.edl").write_text('enclave { from "lib.edl" import lookup; };')
    return folder


async def initialize(client, folder, capabilities, **more):
    params = types.InitializeParams(capabilities, root_uri=folder.as_uri(), **more)
    return await client.initialize_session(params)


@pytest_lsp.fixture(config=SERVER, scope="module")
async def client(lsp_client: LanguageClient, folder):
    await initialize(lsp_client, folder, client_capabilities("visual-studio-code"))
    yield
    await lsp_client.shutdown_session()


@pytest_asyncio.fixture(loop_scope="module")
async def editor(client, folder):
    editor = Editor(client, folder)
    yield editor
    editor.close_all()
    # An answer shows that what the closing sent has arrived.
    await client.text_document_document_symbol_async(
        types.DocumentSymbolParams(editor.document("a.edl"))
    )
    assert [message.message for message in client.messages] == []


def located(editor, found):
    return found.code, *editor.place(types.Location(editor.uri("a.edl"), found.range))[1:]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_diagnostics_follow_edits(editor, line_end):
    text = MAIN.replace("\n", line_end)
    assert not await editor.show(text)
    (found,) = await editor.show(text.replace("[invalidates(lookup", "[invalidates(lookop"))
    assert located(editor, found)[1:] == (5, "lookop")
    assert not await editor.show(text)


async def test_a_half_written_file_has_all_its_faults_shown(editor):
    text = "enclave { trusted {\n public int a(int;\n public void b(char *s);\n public void c("
    found = [located(editor, item)[:2] for item in await editor.show(text)]
    assert found == [("E004", 2), ("E109", 3), ("E004", 4)]


async def test_an_unsaved_import_counts_and_its_errors_stand_on_the_import(editor):
    await editor.show(MAIN)
    await editor.show(LIBRARY.replace("plain(void)", "plain(int *p)"), "lib.edl")
    (found,) = await editor.diagnostics("a.edl", until=len)
    assert located(editor, found) == ("E109", 2, '"lib.edl"')
    assert editor.place(found.related_information[0].location) == ("lib.edl", 6, "p")


async def test_the_sdks_imports_are_found(editor):
    assert not await editor.show('enclave { from "sgx_tstdc.edl" import *; };')


@pytest.mark.parametrize(
    ("cursor", "expected"),
    [
        ("se‸nd", "sgx_status_t send(sgx_enclave_id_t eid, int *retval, const int *items,"),
        ("se‸nd", "Public ecall, id 1 in a.edl"),
        ("se‸nd", "`items`: `n * sizeof(int)` bytes copied into the enclave"),
        ("point *‸at", "`sizeof(struct point)` bytes copied back out to the host"),
        ("no‸te", "the string and its terminator, copied out to the host"),
        ("😀 */ look‸up", "Cached: 1024 entries, lru"),
        ("😀 */ look‸up", "Looks \\<b\\>up"),
        ("up‸sert", "Bundle of `lookup`, `put`"),
        ("cou‸nt", "number of elements"),
        ("[in] struct po‸int", "struct point { int x; int y; };"),
    ],
)
async def test_hover(editor, cursor, expected):
    await editor.show(at(cursor))
    assert expected in await editor.hover()


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("untrusted { [bundle(defer)] void ‸o(void); };", "Deferred: runs before"),
        ("untrusted { [bundle(de‸fer)] void o(void); };", "waits in a queue"),
        ("untrusted { [memoize] int ‸o(void); };", "1024 entries, lru, in the enclave"),
        ('[sp‸in] from "sgx_tstdc.edl" import *;', "spin briefly"),
        ('[bundle] from "lib.edl" import pl‸ain;', "Runs on a worker"),
        ('[invalidates(look‸up)] from "lib.edl" import plain;', "lru, in the host"),
        (
            '[spin] from "sgx_tstdc.edl" import *; '
            'from "sgx_tstdc.edl" import ‸sgx_thread_set_untrusted_event_ocall;',
            "stopped spinning",
        ),
    ],
)
async def test_hover_on_marks_of_ocalls_and_imports(editor, written, expected):
    assert not await editor.show(f'enclave {{ from "lib.edl" import *;\n{written}\n}};')
    assert expected in await editor.hover()


@pytest.mark.parametrize(
    ("cursor", "expected"),
    [
        ("😀 */ ‸lookup", ("lib.edl", 5, "lookup")),
        ("(look‸up(key))", ("lib.edl", 5, "lookup")),
        ("(lookup(k‸ey))", ("a.edl", 5, "key")),
        ("allow(p‸ut)", ("a.edl", 5, "put")),
        ("count=n‸]", ("a.edl", 6, "n")),
        ("put(k‸ey, p", ("a.edl", 11, "key")),
        ("return o‸ld", ("a.edl", 12, "old")),
        ("+ ‸i +", ("a.edl", 13, "i")),
        ("p->‸y", ("lib.edl", 2, "y")),
        ("+ R‸ED", ("a.edl", 3, "RED")),
        ('"li‸b.edl"', ("lib.edl", 1, "")),
        ("ret‸urn", None),
    ],
)
async def test_definition(editor, cursor, expected):
    await editor.show(at(cursor))
    assert await editor.definition() == expected


async def test_references_reach_files_that_are_not_open(editor):
    await editor.show(at("😀 */ look‸up"))
    uses = [("a.edl", 5, "lookup"), ("a.edl", 12, "lookup"), ("other.edl", 1, "lookup")]
    assert await editor.references(False) == uses
    assert await editor.references(True) == sorted([*uses, ("lib.edl", 5, "lookup")])
    await editor.show(at("upsert(uint32_t k‸ey"))
    assert [line for _, line, _ in await editor.references(False)] == [12, 14]


async def test_outline(editor, client):
    await editor.show(MAIN)
    params = types.DocumentSymbolParams(editor.document("a.edl"))
    symbols = await client.text_document_document_symbol_async(params)
    assert {item.name: [child.name for child in item.children or ()] for item in symbols} == {
        "lib.edl": [],
        "colour": ["RED", "GREEN"],
        "trusted": ["put", "send"],
        "untrusted": ["note"],
        "upsert": [],
    }


@pytest.mark.parametrize(
    ("written", "offered", "withheld"),
    [
        ("‸", "trusted bundle from", "public"),
        ('from "‸', "other.edl sgx_tstdc.edl", "trusted"),
        ('from "lib.edl" import pl‸', "plain lookup", "int"),
        ("trusted { pu‸", "public int", "trusted"),
        ("trusted { [‸", "bundle memoize invalidates", "cdecl in"),
        ("untrusted { [‸] void f(void); };", "bundle memoize invalidates cdecl", "spin"),
        ("trusted { [bundle(‸", "direct", "capacity defer"),
        ("untrusted { [bundle(‸", "direct defer", "capacity"),
        ("untrusted { [memoize] int o(void); [invalidates(‸", "o", "lookup"),
        ("[‸", "bundle memoize invalidates spin", "cdecl in size"),
        ('[bundle(‸)] from "lib.edl" import plain;', "direct defer", "spin"),
        ('[invalidates(‸)] from "lib.edl" import plain;', "lookup", "plain"),
        ("[spin] ‸", "from", "trusted int"),
        ('[bundle] from "lib.edl" import ‸', "plain lookup", "from"),
        ("trusted { [memoize(capacity=4, policy=‸", "lru fifo", "policy"),
        ("trusted { [invalidates(‸", "lookup", "plain"),
        ("trusted { [invalidates(lookup(‸))] public void f(int k); };", "k _", "lookup"),
        ("trusted { public void f(int a, [in, ‸", "size string", "bundle"),
        ("trusted { public void f([in, size=‸] void *p, size_t n); void g(int m); };", "n", "m in"),
        ("trusted { public void f(struct ‸", "point", "int"),
        ("untrusted { void f(void) ‸", "allow propagate_errno", "int"),
        ("untrusted { void f(void) allow(‸", "plain lookup", "f"),
        ("bundle int b(int a) { int c = 1; for (;;) { ‸", "lookup a c if", "plain b"),
        ("bundle int b([in] struct point *p) { return p[0].‸", "x y", "lookup"),
        ("// tr‸", "", "trusted"),
    ],
)
async def test_completion(editor, written, offered, withheld):
    await editor.show(f'enclave {{\n from "lib.edl" import *;\n /* 😀 */ {written}\n}};')
    labels = await editor.completions()
    assert set(offered.split()) <= labels
    assert not set(withheld.split()) & labels


@pytest.mark.parametrize(
    ("before", "title", "after"),
    [
        ("public int ‸f(void);", "Mark `f` as bundle", "[bundle] public int f(void);"),
        (
            "public int f(void) transition_using_threads;‸",
            "Mark `f` as bundle(direct)",
            "[bundle(direct)] public int f(void);",
        ),
        ("public int f(char *s‸);", "Add `in, string`", "public int f([in, string] char *s);"),
        ("public int f([in] char *s‸);", "Add `string`", "public int f([in, string] char *s);"),
        ("[bundel‸] public int f();", "Change to `bundle`", "[bundle] public int f();"),
        ("[bundle‸] int f();", "Make it `public`", "[bundle] public int f();"),
        ("public int f()‸", "Add `;`", "public int f();"),
        ("public int f([in, in‸] int *p);", "Remove `in`", "public int f([in] int *p);"),
        ("[cdecl‸] public int f();", "Remove `cdecl`", "public int f();"),
        ("public int f() propagate_errno‸;", "Remove `propagate_errno`", "public int f();"),
    ],
)
async def test_a_fix_leaves_a_clean_file(editor, before, title, after):
    frame = "enclave { trusted {\n /* é😀 */ %s\n}; };"
    await editor.show(frame % before)
    assert editor.applied((await editor.actions())[title]) == {"a.edl": frame % after}
    assert not await editor.show(frame % after)


async def test_a_lint_can_be_silenced(editor):
    assert await editor.show("enclave { trusted {\n  public int f([in] char *s‸);\n}; };")
    actions = await editor.actions([types.CodeActionKind.QuickFix])
    assert "Mark `f` as bundle" not in actions
    fixed = editor.applied(actions["Silence `unsized-char-pointer` here"])
    assert not await editor.show(fixed["a.edl"])


async def test_a_callee_is_marked_in_its_own_file(editor):
    await editor.show('enclave { from "lib.edl" import *; bundle void b(void) { pl‸ain(); }; };')
    changed = editor.applied((await editor.actions())["Mark `plain` as bundle"])
    assert changed == {"lib.edl": LIBRARY.replace("public void", "[bundle] public void")}


async def test_no_request_fails_in_a_damaged_file(editor, client):
    chance = random.Random(8)
    texts = [MAIN, (ROOT / "tests/runtime/merging.edl").read_text()]
    for _ in range(120):
        text = chance.choice(texts)
        cut = chance.randrange(len(text))
        rest = chance.choice(["", text[cut:], text[cut + chance.randrange(40) :]])
        await editor.show(text[:cut] + chance.choice(["", *'[({"}.;']) + CURSOR + rest)
        assert isinstance(await editor.completions(), set)
        await asyncio.gather(editor.hover(), editor.definition(), editor.actions())
        await client.text_document_document_symbol_async(
            types.DocumentSymbolParams(editor.document("a.edl"))
        )


async def test_settings_and_utf8_positions(tmp_path):
    (tmp_path / "far").mkdir()
    (tmp_path / "far/lib.edl").write_text(LIBRARY)
    client = await SERVER.start()
    general = types.GeneralClientCapabilities(position_encodings=["utf-8"])
    options = {"searchPath": ["far"], "defines": ["TYPE=int"]}
    capabilities = types.ClientCapabilities(general=general)
    await initialize(client, tmp_path, capabilities, initialization_options=options)
    try:
        editor = Editor(client, tmp_path, "utf-8")
        text = "trusted { /* é😀 */ public void f([user_check] TYPE *‸p); };"
        assert not await editor.show(f'\ufeffenclave {{ from "lib.edl" import *; {text} }};')
        assert "int *p" in await editor.hover()
        for warnings in (["nonsense"], ["user-check"]):
            params = types.DidChangeConfigurationParams({"bundlegen": {"warnings": warnings}})
            client.workspace_did_change_configuration(params)
        (found,) = await editor.diagnostics("a.edl", until=len)
        assert located(editor, found) == ("W107", 1, "p")
        assert "no warning is called `nonsense`" in client.messages[0].message
    finally:
        await client.shutdown_session()
        await client.stop()


@pytest.mark.parametrize("is_capable", [False, True])
async def test_the_clients_capabilities_are_heeded(tmp_path, is_capable):
    client = await SERVER.start()
    actions = types.TextDocumentClientCapabilities(code_action=types.CodeActionClientCapabilities())
    plain = types.ClientCapabilities(text_document=actions)
    await initialize(
        client, tmp_path, client_capabilities("visual-studio-code") if is_capable else plain
    )
    try:
        editor = Editor(client, tmp_path)
        text = "struct s { int a; }; trusted { public void ‸f([in, size=n] void *p, int n); };"
        (found,) = await editor.show(f"enclave {{ {text} }};")
        assert bool(found.related_information) == is_capable
        assert ("`" in await editor.hover()) == is_capable
        assert bool(await editor.actions()) == is_capable
        symbols = await client.text_document_document_symbol_async(
            types.DocumentSymbolParams(editor.document("a.edl"))
        )
        assert ("f" in [symbol.name for symbol in symbols]) != is_capable
        assert (symbols[0].kind == types.SymbolKind.Struct) == is_capable
        assert ("**/*.edl" in str(client.registered)) == is_capable
    finally:
        await client.shutdown_session()
        await client.stop()
