"""One small file for each rule of sgx_edger8r 2.26, with its recorded verdict and tables."""

import json
import subprocess

import pytest
from harness import ROOT, SDK, needs_sdk

RULES = ROOT / "tests/edl-rules"
MAY_DIFFER = json.loads((RULES / "may-differ.json").read_text())
ENTRIES = json.loads((RULES / "expected.json").read_text())
BINDING = [entry for entry in ENTRIES if entry["file"] not in MAY_DIFFER]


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


@needs_sdk
@each([entry for entry in BINDING if entry["accepted"]])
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
    done = cli(*into("ours"))
    if done.status:  # its C would not compile
        assert "error[E4" in done.err or "error[E10" in done.err
        return
    for path in (tmp_path / "intel").iterdir():
        assert (tmp_path / "ours" / path.name).read_bytes() == path.read_bytes()
