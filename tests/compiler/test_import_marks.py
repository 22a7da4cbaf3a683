"""Marks on imports, as `describe` and `check` show them."""

import json

import pytest
from harness import ROOT

from bundlegen.edl.printer import print_interface
from bundlegen.model.load import Options, load
from bundlegen.model.sdk_files import EVENT_OCALLS

SIM = ROOT / "runtime/sim/include"
LIBRARY = """enclave {
    trusted { public int get(int k); void hidden(void); };
    untrusted {
        void note(int x);
        [bundle(direct)] void tied(void);
        [memoize(capacity=4)] int size(int k);
        [memoize] int other(void);
        [invalidates(size)] void grow(int k);
        void intels(void) transition_using_threads;
    };
    bundle void both(void) { tied(); grow(1); };
};"""
OWN = {"tied": "direct", "size": "memoize 4", "other": "memoize 1024", "grow": "size"}
WAKE = "sgx_thread_set_untrusted_event_ocall"


def files(imports, middle=""):
    return {
        "e.edl": f"enclave {{ trusted {{ public void run(void); }};\n{imports}\n}};",
        "mid.edl": f"enclave {{ untrusted {{ void mids(void); }};\n{middle}\n}};",
        "lib.edl": LIBRARY,
    }


def described(cli, texts):
    done = cli("describe", "e.edl", f"--search-path={SIM}", files=texts)
    assert done.status == 0, done.err
    found = json.loads(done.out)
    return found["ecalls"] + found["ocalls"]


def marks(cli, texts):
    found = {}
    for row in described(cli, texts):
        words = [word for word in ("spin", "defer", "direct") if row.get(word)][:1]
        words += [f"memoize {row['memoize']['capacity']}"] if row["memoize"] else []
        if text := " ".join(words + row["invalidates"]) or ("bundle" if row["bundle"] else ""):
            found[row["name"]] = text
    return found


ALL = 'from "lib.edl" import *;'


@pytest.mark.parametrize(
    ("imports", "middle", "added"),
    [
        (ALL, "", {}),
        (f"[bundle] {ALL}", "", {"get": "bundle", "note": "bundle"}),
        (f"[bundle] {ALL} {ALL}", "", {"get": "bundle", "note": "bundle"}),
        (f'[bundle(defer)] from "lib.edl" import note; {ALL}', "", {"note": "defer"}),
        (f'{ALL} [bundle(defer)] from "lib.edl" import note;', "", {"note": "defer"}),
        # An import adds to the library's own marks.
        (f'{ALL} [bundle] from "lib.edl" import tied, size;', "", {}),
        (f'{ALL} [memoize] from "lib.edl" import size;', "", {}),
        (f'{ALL} [memoize(capacity=9)] from "lib.edl" import size;', "", {"size": "memoize 9"}),
        (f'{ALL} [invalidates(other)] from "lib.edl" import grow;', "", {"grow": "size other"}),
        (f'{ALL} [invalidates(size(x))] from "lib.edl" import note;', "", {"note": "size"}),
        # A name wins over `*`, and an importer over its library.
        (
            f'[bundle(defer)] from "lib.edl" import note; [bundle(direct)] {ALL}',
            "",
            {
                name: f"direct {OWN.get(name, '')}".strip()
                for name in ("get", "size", "other", "grow")
            }
            | {"note": "defer"},
        ),
        (
            'from "mid.edl" import *; [bundle(direct)] from "mid.edl" import note;',
            f'{ALL} [bundle(defer)] from "lib.edl" import note;',
            {"note": "direct"},
        ),
        (
            f'[memoize(capacity=7)] from "lib.edl" import get; {ALL} from "mid.edl" import *;',
            '[memoize(capacity=2)] from "lib.edl" import get;',
            {"get": "memoize 7"},
        ),
        (
            'from "mid.edl" import *;',
            f'{ALL} [bundle] from "lib.edl" import get;',
            {"get": "bundle"},
        ),
        (
            f'[bundle] from "mid.edl" import *; {ALL}',
            'from "lib.edl" import note;',
            {"mids": "bundle", "note": "bundle"},
        ),
        (
            f'{ALL} [spin] from "mid.edl" import *;',
            'from "sgx_tstdc.edl" import *;',
            dict.fromkeys(EVENT_OCALLS, "spin"),
        ),
        (f'{ALL} from "mid.edl" import mids;', '[spin] from "sgx_tstdc.edl" import *;', {}),
        (
            f'{ALL} [bundle, spin] from "mid.edl" import *;',
            'from "sgx_tstdc.edl" import *; from "sgx_tswitchless.edl" import *;',
            dict.fromkeys(EVENT_OCALLS, "spin") | {"mids": "bundle", "sgx_oc_cpuidex": "bundle"},
        ),
    ],
)
def test_the_functions_that_get_a_mark(cli, imports, middle, added):
    assert marks(cli, files(imports, middle)) == OWN | added


def test_a_librarys_mark_does_not_reach_a_namesake(cli):
    own = 'untrusted { void note(long x); }; from "mid.edl" import mids;'
    assert marks(cli, files(own, '[bundle(defer)] from "lib.edl" import note;')) == {}


def test_a_mark_reaches_the_copy_of_a_file_that_was_taken(cli):
    texts = files('from "copy/lib.edl" import note; [bundle] from "lib.edl" import note;')
    assert marks(cli, texts | {"copy/lib.edl": LIBRARY}) == {"note": "bundle"}


def test_a_mark_after_the_import_keeps_the_ids(cli):
    def ids(imports):
        return [(row["name"], row["id"]) for row in described(cli, files(imports))]

    assert ids(f'{ALL} [bundle] from "lib.edl" import grow, note;') == ids(ALL)


@pytest.mark.parametrize(
    ("code", "imports"),
    [
        ("E004", f"[^] {ALL}"),
        ("E004", '[bundle] ^include "x.h"'),
        ("E005", '[spin] from ^"none.edl" import *;'),
        ("E101", '[bundle] from "lib.edl" import ^none;'),
        ("E106", f"[^bundel] {ALL}"),
        ("E106", f"[^cdecl] {ALL}"),
        ("E108", f"[bundle, ^bundle(direct)] {ALL}"),
        ("E201", f"[bundle(^later)] {ALL}"),
        ("E201", f"[^bundle=1] {ALL}"),
        ("E201", '[memoize(capacity=^0)] from "lib.edl" import get;'),
        ("E201", '[^bundle] from "lib.edl" import hidden;'),
        ("E201", f'{ALL} [^bundle] from "lib.edl" import both;'),
        ("E201", '[^spin(2)] from "sgx_tstdc.edl" import *;'),
        ("E203", '[invalidates(^size)] from "lib.edl" import note;'),
        ("E205", f"[^spin] {ALL}"),
        ("E205", '[^spin] from "sgx_tstdc.edl" import sgx_oc_cpuidex;'),
        ("E205", f'[^spin] from "sgx_tstdc.edl" import {WAKE};'),
        (
            "E205",
            f'[^spin] from "sgx_tstdc.edl" import *; [bundle] from "sgx_tstdc.edl" import {WAKE};',
        ),
        ("E205", '[^spin] from "changed.edl" import *;'),
    ],
)
def test_one_error_at_the_import(cli, code, imports):
    changed = (SIM / "sgx_tstdc.edl").read_text().replace("size_t total", "int total")
    texts = files(imports.replace("^", "")) | {"changed.edl": changed}
    done = cli("check", "e.edl", "--format=json", f"--search-path={SIM}", files=texts)
    errors = [item for item in done.diagnostics if item["severity"] == "error"]
    found = [(item["code"], item["file"], item["line"], item["column"]) for item in errors]
    assert found == [(code, "e.edl", 2, imports.index("^") + 1)]


@pytest.mark.parametrize(
    ("code", "mark", "name"),
    [
        ("E204", "bundle(defer)", "get"),
        ("E202", "memoize", "note"),
        ("E201", "bundle", "intels"),
        ("E108", "memoize", "grow, size"),
    ],
)
def test_a_function_that_cannot_take_the_mark_is_shown(cli, code, mark, name):
    texts = files(f'[{mark}] from "lib.edl" import {name};')
    (found,) = cli("e.edl", "--format=json", files=texts).diagnostics
    assert (found["code"], found["file"]) == (code, "lib.edl")
    assert f" {name.partition(',')[0]}(" in LIBRARY.splitlines()[found["line"] - 1]


def test_a_cycle_of_marked_imports_is_an_error(cli):
    texts = files(
        '[bundle] from "mid.edl" import *; [bundle] from "lib.edl" import note;',
        f"[bundle] {ALL}",
    )
    texts["lib.edl"] = (
        'enclave { untrusted { void note(void); }; [bundle] from "mid.edl" import *; };'
    )
    assert {item["code"] for item in cli("e.edl", "--format=json", files=texts).diagnostics} == {
        "E006"
    }


def test_the_printer_keeps_them(cli):
    texts = files(
        f'{ALL} [bundle(defer)] from "lib.edl" import note; [spin] from "sgx_tstdc.edl" import *;'
    )
    before = marks(cli, texts)
    printed = print_interface(load("e.edl", Options((str(SIM),))).interface)
    assert "lib.edl" not in printed
    assert marks(cli, {"e.edl": printed}) == before
    assert "spin" not in cli("lower", "e.edl", f"--search-path={SIM}", files=texts).out
