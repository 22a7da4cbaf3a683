"""Where the files that are not Python live, in a checkout and in an installed package."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent

GRAMMAR = _ROOT / "grammar"
TEMPLATES = _ROOT / "templates"
RUNTIME = _ROOT / "runtime"
INTEGRATION = _ROOT / "integration"


def cache_directory() -> Path | None:
    """The user's own cache folder for bundlegen, or None where it cannot be written."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    directory = Path(home) / "bundlegen"
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Cached files are loaded as code, so a folder of someone else's will not do.
        usable = directory.stat().st_uid == os.geteuid() and os.access(directory, os.W_OK)
    except OSError:
        return None
    return directory if usable else None
