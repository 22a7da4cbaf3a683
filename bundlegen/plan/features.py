"""The parts of the runtime that each side of an interface needs."""

from collections.abc import Mapping, Sequence
from enum import Enum

from bundlegen.plan.entries import EntryKind
from bundlegen.plan.functions import FunctionPlan

Functions = Sequence[FunctionPlan]


class Feature(Enum):
    """The value is a section of the runtime's manifest."""

    ECALL_BRIDGES = "ecall_bridges"
    OCALL_BRIDGES = "ocall_bridges"
    DEEP_COPY = "deep_copy"
    MARKS = "marks"
    MARKED_ECALLS = "marked_ecalls"
    MARKED_OCALLS = "marked_ocalls"
    BUNDLES = "bundles"
    CACHES = "caches"
    GRAPHS = "graphs"
    DEFERRED_OCALLS = "deferred_ocalls"
    LAZY_ECALLS = "lazy_ecalls"
    OCALL_CACHES = "ocall_caches"
    SPIN = "spin"


def enclave_features(ecalls: Functions, ocalls: Functions) -> frozenset[Feature]:
    """Both are the functions that are not delegated, with their bundles."""
    buffers = [buffer for function in (*ecalls, *ocalls) for buffer in function.buffers]
    own = {
        Feature.ECALL_BRIDGES: bool(ecalls),
        Feature.OCALL_BRIDGES: any(not ocall.is_marked for ocall in ocalls),
        Feature.DEEP_COPY: any(buffer.deep_struct for buffer in buffers),
        Feature.BUNDLES: any(ecall.is_bundle for ecall in ecalls),
        Feature.OCALL_CACHES: any(ocall.source.memoize for ocall in ocalls),
    }
    return _used(own) | _on_both_sides(ecalls, ocalls)


def host_features(ecalls: Functions, ocalls: Functions) -> frozenset[Feature]:
    own = {Feature.BUNDLES: any(ocall.is_bundle for ocall in ocalls)}
    return _used(own) | _on_both_sides(ecalls, ocalls)


def _on_both_sides(ecalls: Functions, ocalls: Functions) -> frozenset[Feature]:
    entries = {entry.kind for ecall in ecalls for entry in ecall.entries}
    return _used(
        {
            Feature.MARKS: any(f.is_marked or f.source.spins for f in (*ecalls, *ocalls)),
            Feature.DEFERRED_OCALLS: any(ocall.source.deferred for ocall in ocalls),
            Feature.LAZY_ECALLS: any(ecall.source.lazy for ecall in ecalls),
            Feature.SPIN: any(ocall.source.spins for ocall in ocalls),
            Feature.MARKED_ECALLS: any(ecall.is_marked for ecall in ecalls),
            Feature.MARKED_OCALLS: any(ocall.is_marked for ocall in ocalls),
            Feature.CACHES: any(ecall.cache is not None for ecall in ecalls),
            Feature.GRAPHS: EntryKind.NODE in entries,
        }
    )


def _used(features: Mapping[Feature, bool]) -> frozenset[Feature]:
    return frozenset(feature for feature, is_used in features.items() if is_used)
