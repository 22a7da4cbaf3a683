import pytest

from bundlegen.model.load import load


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    """Loads a text as a.edl in an empty working directory. It must have no errors."""
    monkeypatch.chdir(tmp_path)

    def load_text(text):
        (tmp_path / "a.edl").write_text(text)
        result = load("a.edl")
        assert result.interface, (text, result.diagnostics)
        return result

    return load_text
