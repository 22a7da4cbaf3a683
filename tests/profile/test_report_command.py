"""`bundlegen report`: its formats, its page in Chromium, and files that are not good traces."""

import html
import json
import os
import pty
import random
import re
import subprocess
import sys
import tracemalloc

import pytest
from harness import BUNDLEGEN, ROOT, require
from trace_tools import US, Trace, bundlegen, query

from bundlegen.cli import main
from bundlegen.model.load import load
from bundlegen.profile import schema
from bundlegen.profile.declarations import declarations_of
from bundlegen.profile.render import perfetto

ODD_NAME = "e</title><script>document.title='run'</script>\"'); DROP TABLE calls;--\x1b[2J\n\\"

# Looks at the page from a frame around it, since the page itself runs no script.
INSPECTOR = """<iframe src="page.html" width="%d" height="800"></iframe><pre id="seen"></pre>
<script>onload = () => {
    const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
    const texts = selector => all(selector).map(element => element.textContent);
    seen.textContent = JSON.stringify({
        headings: texts("h2"), names: texts("#calls td.name"), edl: texts("#advice pre"),
        sites: texts("#advice ul.name li").slice(0, 1), reasons: texts("#fallbacks td"),
        scripts: all("script").length, arcs: all(".arc").length, nodes: all(".node").length,
        drawn: all("img").map(image => image.complete && image.naturalWidth > 0),
        loaded: frames[0].performance.getEntriesByType("resource").length,
        deadLinks: all("a").filter(a => !page.querySelector(a.getAttribute("href"))).length,
        overflow: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    });
};</script>"""


@pytest.fixture
def db(tmp_path):
    trace = Trace(tmp_path / "a?b #c%20.db", command="./app </code><script>1</script>")
    for _ in range(300):
        parent = trace.then("e", 6 * US, gap=100)
        trace.add("o", trace.now - 3000, trace.now - 2900, parent=parent)
    trace.then(ODD_NAME, 900 * US)
    trace.add("e_unfinished", trace.now + 1, None)
    return trace.save()


def look_at(folder, width):
    (folder / "inspector.html").write_text(INSPECTOR % width)
    command = [require("chromium"), "--headless", "--no-sandbox", "--disable-gpu"]
    command += ["--disable-background-networking", "--allow-file-access-from-files"]
    command += [f"--user-data-dir={folder}/profile", "--dump-dom", f"{folder}/inspector.html"]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=100, check=True).stdout
    return json.loads(html.unescape(re.search(r'<pre id="seen">(.+?)</pre>', dom, re.S)[1]))


@pytest.mark.parametrize("width", [1200, 400])
def test_the_page_in_chromium(db, tmp_path, width):
    edl = tmp_path / "test.edl"
    edl.write_text("enclave { trusted { public void e(void); }; };")
    query(db, "UPDATE functions SET kind = 'bundle' WHERE name GLOB 'e?*'")
    declared = declarations_of(load(str(edl)).interface).to_json()
    query(db, "INSERT INTO interfaces VALUES ('test', ?)", declared)
    query(db, "INSERT INTO frames VALUES (1, 0, ?1, ?1, 7)", ODD_NAME)
    query(db, "UPDATE calls SET stack = 1, arguments = function, results = 1")
    query(db, "UPDATE calls SET path = 3, reason = 1 WHERE id = 2")
    assert main(["report", str(db), "--compare", str(db), f"--html={tmp_path}/page.html"]) == 0
    seen = look_at(tmp_path, width)
    assert seen.pop("headings") == [
        *(
            "What to do",
            "Why marked calls fell back",
            "Before and after",
            "Problems",
            "Calls",
            "Call graph",
        ),
        *("Call sites", "Repeats", "Durations"),
    ]
    assert seen.pop("edl") == ["[bundle] public void e(void);"] * 2
    assert seen.pop("sites")[0].startswith("300 from e</title><script>")
    assert seen == {
        "reasons": ["o", "no idle CPU", "1", "300"],
        "names": ["e", ODD_NAME, "o", "e_unfinished"],
        "drawn": [True] * 3,
        "nodes": 4,
        "arcs": 4,
        "scripts": 0,
        "loaded": 0,
        "deadLinks": 0,
        "overflow": False,
    }


def test_the_page_of_a_large_interface_stays_small(tmp_path):
    trace, chance = Trace(tmp_path / "run.db"), random.Random(7)
    for number in range(1500):
        for _ in range(12):
            trace.then(
                f"e_with_a_name_as_long_as_some_are_{number}", chance.randrange(9000), gap=10
            )
    assert main(["report", str(trace.save()), f"--html={tmp_path}/page.html"]) == 0
    page = (tmp_path / "page.html").read_bytes()
    assert (page.count(b"<img"), len(page) < 5_000_000) == (60, True)
    assert b"And 1,000 more" in page


def test_text_and_dot_keep_names_harmless(db, tmp_path):
    done = bundlegen("report", db, "--compare", db, "--dot", tmp_path / "calls.dot")
    assert (done.returncode, done.stderr) == (0, "")
    assert "\x1b" not in done.stdout
    assert re.findall(r"\n\n(\S.*)", done.stdout)[0] == "What to do, best first"
    assert re.search(r"\n  e +ecall +300 +1.8 ms +6 µs +6 µs +0 ns", done.stdout)
    assert "Short identical successive calls (SISC)" in done.stdout
    assert "never returned have no duration: e_unfinished" in done.stdout
    lines = (tmp_path / "calls.dot").read_text().splitlines()
    statement = r'    n\d( -> n\d)? \[\w+=\w+, label="([^"\\]|\\.)*"\];'
    assert [bool(re.fullmatch(statement, line)) for line in lines[2:-1]] == [True] * 8
    assert '    n0 -> n2 [style=solid, label="300"];' in lines
    assert '    n0 -> n0 [style=dashed, label="299"];' in lines


def test_advice_has_its_sites_joined_by_their_nearest_frames(db, capsys):
    for stack, outermost in ((1, "left"), (2, "right")):
        for depth, name in enumerate(("inner", "middle", "outer", outermost)):
            query(db, "INSERT INTO frames VALUES (?, ?, ?, NULL, NULL)", stack, depth, name)
    query(db, "UPDATE calls SET stack = 1 + (id > 100) WHERE function = 1")
    assert main(["report", str(db)]) == 0
    advice = capsys.readouterr().out.partition("\nCalls\n")[0]
    assert "\n     300 from inner ← middle ← outer\n" in advice


def test_the_timeline(tmp_path, capsys):
    trace = Trace(tmp_path / "run.db")
    parent = trace.add(ODD_NAME, 1001, 9000)
    trace.add("o", 2000, 2500, parent=parent, route=schema.Route.FALLBACK, reason=1)
    trace.add("e", 1500, None, thread=2)
    assert main(["report", str(trace.save()), "--format", "perfetto"]) == 0
    output = capsys.readouterr().out
    assert output.isascii() and "\x1b" not in output
    events = json.loads(output)["traceEvents"]
    assert [event["tid"] for event in events if event["name"] == "thread_name"] == [1, 2]
    keys = ("name", "cat", "tid", "ts", "dur", "args")
    assert [tuple(map(event.get, keys)) for event in events if event["ph"] == "X"] == [
        (ODD_NAME, "ecall", 1, 1.001, 7.999, {"path": "ordinary"}),
        ("o", "ocall", 1, 2, 0.5, {"path": "fallback", "reason": "no idle CPU"}),
        ("e", "ecall", 2, 1.5, 7.5, {"unfinished": True}),
    ]


def test_the_timeline_takes_no_memory_for_each_call(tmp_path):
    def peak(calls):
        trace = Trace(tmp_path / f"{calls}.db")
        for _ in range(calls):
            trace.then("e", 100)
        path = str(trace.save())
        with open(os.devnull, "w") as output:
            tracemalloc.start()
            perfetto.write(path, [], output)
            _, most = tracemalloc.get_traced_memory()
            tracemalloc.stop()
        return most

    assert peak(10_000) < peak(1000) + 50_000


def test_options_reach_the_analysis(db):
    options = ["--weight", "merge_epsilon=9", "--transition-ns", "4000", "--min-calls", "3"]
    report = json.loads(bundlegen("report", db, "--format", "json", *options).stdout)
    assert (report["settings"]["transition_ns"], report["settings"]["min_calls"]) == (4000, 3)
    assert "SISC" not in [finding["kind"] for finding in report["findings"]]


@pytest.mark.parametrize(
    "options",
    [
        ["--weight", "other=1"],
        ["--weight", "merge_alpha=nan"],
        ["--weight", "merge_alpha"],
        ["--transition-ns", "0"],
        ["--html", "DB"],
        ["--format", "perfetto", "--compare", "DB"],
    ],
)
def test_a_wrong_option(db, options):
    before = db.read_bytes()
    assert main(["report", str(db), *(str(db) if o == "DB" else o for o in options)]) == 2
    assert db.read_bytes() == before


def test_the_page_without_its_extra(db, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert main(["report", str(db), f"--html={tmp_path}/page.html"]) == 1
    assert "pip install matplotlib" in capsys.readouterr().err
    assert main(["report", str(db)]) == 0


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda db: db.unlink(), "cannot read"),
        (lambda db: db.write_text(""), "not a bundlegen trace"),
        (lambda db: db.write_text("enclave {};" * 100), "not a bundlegen trace"),
        (lambda db: db.unlink() or os.mkfifo(db), "not a regular file"),
        (lambda db: os.truncate(db, db.stat().st_size // 2), "damaged"),
        ("PRAGMA application_id = 0", "not a bundlegen trace"),
        ("PRAGMA user_version = 3", "version 3, and this bundlegen reads version 2"),
        ("DROP TABLE wakes", "damaged: it has no table wakes"),
        ("DELETE FROM run", "damaged"),
        ("DELETE FROM functions", "damaged"),
        ("UPDATE functions SET side = 'up'", "damaged"),
        ("UPDATE calls SET parent = id", "damaged"),
        ("UPDATE calls SET start_ns = 'soon'", "damaged"),
        ("UPDATE calls SET end_ns = start_ns - 1", "damaged: call 1 has impossible times"),
        ("UPDATE calls SET path = 9", "damaged"),
        ("UPDATE calls SET path = 3, reason = 99", "damaged"),
        ("UPDATE enclaves SET transition_ns = 'slow'", "damaged"),
        ("DROP TABLE frames", "damaged: it has no table frames"),
        ("UPDATE calls SET stack = 7", "damaged"),
        ("UPDATE calls SET count = 0.5", "damaged"),
        ("INSERT INTO interfaces VALUES ('test', '[{}]')", "damaged"),
    ],
)
def test_a_bad_file_gets_a_clear_error(db, capsys, spoil, message):
    spoil(db) if callable(spoil) else query(db, spoil)
    assert main(["report", str(db)]) == 1
    output = capsys.readouterr()
    assert (output.out, message in output.err) == ("", True), output.err


def test_flipped_bytes_never_give_an_internal_fault(db, tmp_path, capsys):
    edl = tmp_path / "test.edl"
    edl.write_text("enclave { trusted { public int e([user_check] int *p); }; };")
    query(db, "UPDATE functions SET name = 'e' WHERE side = 'ecall'")
    kept = declarations_of(load(str(edl)).interface).to_json()
    query(db, "INSERT INTO interfaces VALUES ('test', ?)", kept)
    content, chance = db.read_bytes(), random.Random(7)
    used = [place for place, byte in enumerate(content) if byte]
    statuses = set()
    for _ in range(200):
        spoilt = bytearray(content)
        for place in chance.sample(used, 2):
            spoilt[place] = chance.randrange(256)
        db.write_bytes(spoilt)
        statuses.add(
            main(["report", str(db), "--format", chance.choice(["text", "json", "perfetto"])])
        )
        assert "internal fault" not in capsys.readouterr().err
    assert statuses == {0, 1}


def test_a_large_trace_shows_progress_on_a_terminal(tmp_path):
    trace = Trace(tmp_path / "run.db")
    for _ in range(100_000):
        trace.then("e", 100, gap=100)
    screen, terminal = pty.openpty()
    subprocess.run([BUNDLEGEN, "report", trace.save()], stdout=subprocess.DEVNULL, stderr=terminal)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert re.search(rb"reading \[#+-+\]  20% of 100,000 events", shown.read(4096))


def test_the_manual_has_every_table_and_column(db):
    manual = (ROOT / "docs/profiling.md").read_text().partition("## The trace format")[2]
    for table in schema.TABLES:
        row = next(line for line in manual.splitlines() if line.startswith(f"| `{table}` |"))
        for (column,) in query(db, "SELECT name FROM pragma_table_info(?)", table):
            assert f"`{column}`" in row
