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
from bundlegen.launcher import write_launcher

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
    target = Path(parser.parse_args(argv).directory).resolve()
    try:
        _wrap(_original(Path(os.environ.get("SGX_SDK") or DEFAULT_SDK)), target)
    except Problem as problem:
        report([problem.diagnostic])
        return 1
    print(f"Wrapped the SDK. Clean your build, and run it with SGX_SDK={shlex.quote(str(target))}")
    return 0


def _original(sdk: Path) -> Path:
    """SGX_SDK may name a wrapped one already."""
    if (sdk / _KEPT).is_symlink():
        sdk = (sdk / _KEPT).readlink().parents[len(_KEPT.parts) - 1]
    if not is_intels(str(sdk / _GENERATOR)):
        message = f"{sdk / _GENERATOR} is not Intel's generator"
        advice = "set SGX_SDK to the SDK's folder; if its generator was replaced, put it back"
        raise Problem(Code.GENERATOR_FAILED, message, None, help=advice)
    return sdk.resolve()


def _wrap(sdk: Path, target: Path) -> None:
    if target.is_relative_to(sdk) or (target.exists() and not _holds_nothing_of_the_users(target)):
        message = f"{target} is in the SDK, or has other contents"
        raise Problem(Code.CANNOT_WRITE, message, None, help="choose a new folder")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        draft = Path(scratch, "sdk")
        _link_entries(sdk, draft)
        (draft / _KEPT).symlink_to(sdk / _GENERATOR)
        write_launcher(draft / _GENERATOR, "generate", "--edger8r", str(sdk / _GENERATOR))
        lines = [f". {shlex.quote(str(sdk / _SETTINGS))}"] if (sdk / _SETTINGS).exists() else []
        lines.append(f"export SGX_SDK={shlex.quote(str(target))}")
        lines.append('export PATH="$SGX_SDK/bin/x64:$PATH"')
        (draft / _SETTINGS).write_bytes(os.fsencode("\n".join(lines) + "\n"))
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
    if not (target / _KEPT).is_symlink():
        return target.is_dir() and not any(target.iterdir())
    own = {target / path for path in (*_GENERATOR.parents, _GENERATOR, _SETTINGS)}
    entries = (entry for folder in _GENERATOR.parents for entry in (target / folder).iterdir())
    return all(entry.is_symlink() or entry in own for entry in entries)
