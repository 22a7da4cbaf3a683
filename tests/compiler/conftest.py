import json
from typing import NamedTuple

import pytest

from bundlegen.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def diagnostics(self):
        return json.loads(self.out)["diagnostics"]


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs bundlegen in an empty folder, after writing `files` there."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BUNDLEGEN_DEBUG", "1")

    def run(*arguments, files=None):
        for name, content in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run
