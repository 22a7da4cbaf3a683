"""How EDL files are found and read."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple


class Options(NamedTuple):
    search_path: tuple[str, ...] = ()  # searched in order, before the working directory
    defines: tuple[str, ...] = ()  # NAME or NAME=VALUE
    include_dirs: tuple[str, ...] = ()
    overlays: Mapping[str, str] = MappingProxyType({})  # unsaved text, by path
    fallback_path: tuple[str, ...] = ()  # searched for imports that are nowhere else
