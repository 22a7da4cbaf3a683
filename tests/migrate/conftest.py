import json
import subprocess

import pytest
from harness import BUNDLEGEN, ROOT

from bundlegen.cli import main


@pytest.fixture
def migrate(tmp_path, monkeypatch, capsysbinary):
    """Runs the command in a fresh working directory, and gives its JSON."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        sdk = f"--search-path={ROOT}/runtime/sim/include"
        assert main(["migrate", "--format=json", sdk, *arguments]) == status
        result = json.loads(capsysbinary.readouterr().out)
        result["actions"] = {f["name"]: f["action"] for f in result.get("functions", ())}
        result["reasons"] = {f["name"]: f["reason"] for f in result.get("functions", ())}
        return result

    return run


@pytest.fixture
def command(tmp_path):
    def run(*arguments):
        return subprocess.run([BUNDLEGEN, *arguments], cwd=tmp_path, capture_output=True)

    return run
