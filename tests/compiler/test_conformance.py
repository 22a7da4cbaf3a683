"""One small file for each rule of sgx_edger8r 2.26, with its recorded verdict and tables."""

import json
import re
import subprocess

import pytest
from harness import ROOT, SDK, needs_sdk

RULES = ROOT / "tests/edl-rules"
MAY_DIFFER = json.loads((RULES / "may-differ.json").read_text())
ENTRIES = json.loads((RULES / "expected.json").read_text())
BINDING = [entry for entry in ENTRIES if entry["file"] not in MAY_DIFFER]
# sgx_edger8r accepts these, but its C for them cannot compile. `generate` must give these errors.
REFUSED = {
    "grammar/soft_words_as_names.edl": {"E102", "E103"},
    "types/builtin_spellings.edl": {"E403"},
    "types/enum_forms.edl": {"E102", "E103"},
}


def each(entries):
    return pytest.mark.parametrize("entry", entries, ids=lambda entry: entry["file"])


def arguments(entry):
    return [entry["file"], "--search-path", ":".join(entry["search_path"]) or "."]


@each(BINDING)
def test_verdict_and_tables(cli, monkeypatch, entry):
    monkeypatch.chdir(RULES)
    done = cli("describe", *arguments(entry))
    wanted = entry if entry["accepted"] else entry.get("as_import")
    assert done.status == (0 if wanted else 1)
    for side in ("ecalls", "ocalls") if wanted else ():
        for got, row in zip(json.loads(done.out)[side], wanted[side], strict=True):
            assert {key: got[key] for key in row} | {"allow": sorted(got.get("allow", []))} == (
                row | {"allow": sorted(row.get("allow", []))}
            )


@each([entry for entry in BINDING if entry["accepted"]])
def test_generate_refuses_only_the_listed_files(cli, monkeypatch, tmp_path, entry):
    monkeypatch.chdir(RULES)
    done = cli(*arguments(entry), "--trusted-dir", tmp_path, "--untrusted-dir", tmp_path)
    assert set(re.findall(r"error\[(\w+)\]", done.err)) == REFUSED.get(entry["file"], set())
    assert done.status == (1 if entry["file"] in REFUSED else 0)


@needs_sdk
@each([entry for entry in BINDING if entry["accepted"] and entry["file"] not in REFUSED])
def test_unmarked_output_is_intels(cli, monkeypatch, tmp_path, entry):
    monkeypatch.chdir(RULES)

    def into(name):
        return [
            *arguments(entry),
            "--trusted-dir",
            tmp_path / name,
            "--untrusted-dir",
            tmp_path / name,
        ]

    subprocess.run([SDK / "bin/x64/sgx_edger8r", *into("intel")], check=True, capture_output=True)
    assert cli(*into("ours")).status == 0
    for path in (tmp_path / "intel").iterdir():
        assert (tmp_path / "ours" / path.name).read_bytes() == path.read_bytes()
