"""`bundlegen wrap-sdk`: a folder that stands in for the SDK, with bundlegen as its generator."""

import argparse
import os
import shlex
import shutil
import tempfile
from pathlib import Path

from bundlegen.backends.c.edger8r.program import (
    DEFAULT_SDK,
    KEPT_SUFFIX,
    PLACE_IN_SDK,
    is_intels,
)
from bundlegen.cli.common import report
from bundlegen.diagnostics import Code, Problem
from bundlegen.launcher import is_launcher, write_launcher

_GENERATOR = Path(PLACE_IN_SDK)
_KEPT = Path(PLACE_IN_SDK + KEPT_SUFFIX)
_SETTINGS = Path("environment")  # the script that the SDK's users source


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bundlegen wrap-sdk",
        description="Fill DIR with links to the SDK that SGX_SDK names, and with bundlegen in the "
        "place of sgx_edger8r. The SDK itself is not changed.",
    )
    parser.add_argument("directory", metavar="DIR", help="new, empty, or from an earlier wrap-sdk")
    target = Path(os.path.realpath(parser.parse_args(argv).directory))
    try:
        _wrap(_original(Path(os.environ.get("SGX_SDK") or DEFAULT_SDK)), target)
    except Problem as problem:
        report([problem.diagnostic])
        return 1
    print(f"Wrapped the SDK. Clean your build, and run it with SGX_SDK={shlex.quote(str(target))}")
    return 0


def _original(sdk: Path) -> Path:
    """SGX_SDK may name a wrapped one already."""
    sdk = _wrapped_by(sdk) or sdk
    if not is_intels(str(sdk / _GENERATOR)):
        message = f"{sdk / _GENERATOR} is not Intel's generator"
        advice = "set SGX_SDK to the SDK's folder; if its generator was replaced, put it back"
        raise Problem(Code.GENERATOR_FAILED, message, None, help=advice)
    return sdk.resolve()


def _wrapped_by(folder: Path) -> Path | None:
    """The SDK that an earlier run has linked to from there."""
    kept = str((folder / _KEPT).readlink()) if (folder / _KEPT).is_symlink() else ""
    is_ours = os.path.isabs(kept) and kept.endswith(f"/{PLACE_IN_SDK}")
    return Path(kept.removesuffix(PLACE_IN_SDK)) if is_ours else None


def _settings(sdk: Path, target: Path) -> bytes:
    original = shlex.quote(str(sdk / _SETTINGS))
    return os.fsencode(
        f"[ ! -e {original} ] || . {original}\n"
        f"export SGX_SDK={shlex.quote(str(target))}\n"
        'export PATH="$SGX_SDK/bin/x64:$PATH"\n'
    )


def _wrap(sdk: Path, target: Path) -> None:
    if target.is_relative_to(sdk) or (
        os.path.lexists(target) and not _holds_nothing_of_the_users(target)
    ):
        message = f"{target} is in the SDK, or has other contents"
        raise Problem(Code.CANNOT_WRITE, message, None, help="choose a new folder")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        draft = Path(scratch, "sdk")
        _link_entries(sdk, draft)
        (draft / _KEPT).symlink_to(sdk / _GENERATOR)
        write_launcher(draft / _GENERATOR, "generate", "--edger8r", str(sdk / _GENERATOR))
        (draft / _SETTINGS).write_bytes(_settings(sdk, target))
        if target.exists():
            shutil.rmtree(target)
        draft.rename(target)


def _link_entries(sdk: Path, draft: Path) -> None:
    """The folders on the way to the generator are real, and all else is a link."""
    folders = list(reversed(_GENERATOR.parents))
    for folder in folders:
        (draft / folder).mkdir()
        for entry in (sdk / folder).iterdir():
            if folder / entry.name not in (*folders, _GENERATOR, _KEPT, _SETTINGS):
                (draft / folder / entry.name).symlink_to(entry)


def _holds_nothing_of_the_users(target: Path) -> bool:
    """It is empty, or has only what `_wrap` writes."""
    sdk = _wrapped_by(target)
    if sdk is None:
        return target.is_dir() and not any(target.iterdir())

    def is_ours(entry: Path) -> bool:
        place = entry.relative_to(target)
        if entry.is_symlink():
            return place == _KEPT or entry.readlink() == sdk / place
        if place == _SETTINGS:
            return entry.read_bytes() == _settings(sdk, target)
        return is_launcher(entry) if place == _GENERATOR else place in _GENERATOR.parents

    return all(is_ours(e) for folder in _GENERATOR.parents for e in (target / folder).iterdir())
