"""The lint on imports that may not lead where their author thinks."""

import filecmp
import os
from collections.abc import Iterator

from bundlegen.diagnostics import Code, Diagnostic, warning
from bundlegen.model.imports import base_name
from bundlegen.model.load import Loaded, Options
from bundlegen.syntax import tree


def shadowed_imports(loaded: Loaded, options: Options) -> Iterator[Diagnostic]:
    namesakes = {base_name(file.path): file.path for file in reversed(loaded.files)}
    for file in loaded.files:
        folders = [*options.search_path, "", os.path.dirname(file.path)]
        for item in file.items:
            if not isinstance(item, tree.Import) or item.path.span not in loaded.imports:
                continue
            target = loaded.imports[item.path.span]
            candidates = (os.path.join(folder, item.path.text) for folder in folders)
            if hidden := next((path for path in candidates if _differ(path, target)), None):
                yield warning(
                    Code.SHADOWED_IMPORT,
                    f"`{item.path.text}` is {target}, which hides {hidden}",
                    item.path.span,
                    "two different files match",
                    "rename one, or check the order of --search-path",
                )
            elif _differ(first := namesakes.get(base_name(target), target), target):
                yield warning(
                    Code.SHADOWED_IMPORT,
                    f"{target} has the same base name as {first}",
                    item.path.span,
                    "its types and includes are dropped",
                    "rename one: files with one base name count as one file",
                )


def _differ(one: str, other: str) -> bool:
    try:
        return os.path.isfile(one) and not filecmp.cmp(one, other, shallow=False)
    except OSError:  # unreadable, or so far only in an editor
        return False
