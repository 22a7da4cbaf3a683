"""What each ecall reads and writes, as parts of objects."""

from collections.abc import Callable, Iterator

from bundlegen.suggest.analysis.effects import ESCAPED, HostArgument, Part, Region
from bundlegen.suggest.analysis.pointers.addresses import Address, Kind, Span
from bundlegen.suggest.analysis.pointers.enclave import Enclave
from bundlegen.suggest.analysis.pointers.frames import Access


def regions_of(
    enclave: Enclave, ecall: str, is_write: bool, only: Callable[[Access], bool] = bool
) -> frozenset[Region]:
    """Less its own stack, and constants."""
    accesses = (each for each in enclave.entries[ecall].accesses if each.is_write is is_write)
    return frozenset(
        region for each in filter(only, accesses) for region in _regions(enclave, ecall, each)
    )


def _regions(enclave: Enclave, ecall: str, access: Access) -> Iterator[Region]:
    for address in access.pointer.addresses:
        target = address.target
        if enclave.arguments.get(target) is enclave.entries[ecall]:
            yield HostArgument(target.name)
        elif target.is_foreign:
            yield ESCAPED
        elif target.kind in (Kind.GLOBAL, Kind.HEAP) or target.is_lent:
            yield from _part(address.moved(access.offset) if access.offset else address, access)


def _part(address: Address, access: Access) -> Iterator[Part]:
    span, key = address.span(access.size), address.key
    if key and not 0 <= span.offset - key.start <= key.step - span.width(key.step):
        key = None  # it may reach into the next element
    if span.overlaps(Span(0, (), address.target.size)):
        yield Part(address.target, span, key)
