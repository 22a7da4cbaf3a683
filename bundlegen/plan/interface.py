"""From a checked interface to its plan."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from bundlegen.diagnostics import Span
from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Function, Interface, Invalidation, Record, Side
from bundlegen.model.sdk_files import EVENT_OCALLS
from bundlegen.model.types import CType, Kind
from bundlegen.plan.buffers import DeepStruct, plan_buffers, plan_deep_struct
from bundlegen.plan.entries import plan_entries
from bundlegen.plan.features import Feature, enclave_features, host_features
from bundlegen.plan.frames import Frame, plan_frame
from bundlegen.plan.functions import FunctionPlan
from bundlegen.plan.hashing import interface_hash
from bundlegen.plan.invalidations import Pattern, plan_key, plan_pattern
from bundlegen.plan.names import ENTRY_ECALL, SERVICE_OCALL, stub_name


class Settings(NamedTuple):
    use_prefix: bool = False
    graphs: bool = True  # `option no_graphs;` turns them off too


@dataclass(frozen=True, slots=True)
class Calls:
    """The functions that run on one side."""

    functions: tuple[FunctionPlan, ...]  # the user's, and then bundles
    sdk_table: tuple[Function, ...]  # by id: the user's, and then the runtime's own
    first_hidden: int  # the id of the runtime's own

    @property
    def own(self) -> tuple[FunctionPlan, ...]:
        """Those that are not delegated."""
        return tuple(function for function in self.functions if not function.is_delegated)

    @property
    def own_in_order_of_use(self) -> tuple[FunctionPlan, ...]:
        """The same with memoized functions first, since the others may invalidate their caches."""
        return tuple(sorted(self.own, key=lambda function: function.source.memoize is None))

    @property
    def marked(self) -> tuple[FunctionPlan, ...]:
        return tuple(function for function in self.functions if function.is_marked)

    @property
    def own_rows(self) -> tuple[Function, ...]:
        """The rows of the SDK's table that are not delegated."""
        delegated = {function.name for function in self.functions if function.is_delegated}
        return tuple(row for row in self.sdk_table if row.name not in delegated)


@dataclass(frozen=True, slots=True)
class Plan:
    interface: Interface
    settings: Settings
    hash: int
    ecalls: Calls
    ocalls: Calls
    enclave_features: frozenset[Feature]
    host_features: frozenset[Feature]

    @property
    def has_marks(self) -> bool:
        return Feature.MARKS in self.enclave_features

    @property
    def has_graphs(self) -> bool:
        return Feature.GRAPHS in self.enclave_features

    @property
    def memoized(self) -> tuple[FunctionPlan, ...]:
        return tuple(ecall for ecall in self.ecalls.functions if ecall.cache is not None)

    @property
    def allowed(self) -> tuple[tuple[Function, Function], ...]:
        """Each row of the ocall table with each ecall that it allows."""
        ecalls = {ecall.name: ecall for ecall in self.ecalls.sdk_table}
        return tuple((o, ecalls[name]) for o in self.ocalls.sdk_table for name in o.allow)

    @property
    def thread_ocall(self) -> FunctionPlan | None:
        """The SDK's ocall for pthread_create. It needs a TCS, which a worker may have to free."""
        if not self.has_marks:
            return None
        return next((o for o in self.ocalls.functions if _creates_thread(o.source)), None)

    @property
    def wrapped_ocalls(self) -> tuple[FunctionPlan, ...]:
        """The unmarked ocalls, whose bridges the runtime runs on the thread that made the ecall."""
        return tuple(o for o in self.ocalls.functions if self.has_marks and not o.is_marked)

    @property
    def has_deferred_ocalls(self) -> bool:
        return Feature.DEFERRED_OCALLS in self.enclave_features

    @property
    def has_lazy_ecalls(self) -> bool:
        return Feature.LAZY_ECALLS in self.enclave_features

    @property
    def spinning_ocalls(self) -> tuple[FunctionPlan, ...]:
        """In the order of EVENT_OCALLS."""
        spinning = {ocall.name: ocall for ocall in self.ocalls.functions if ocall.source.spins}
        return tuple(spinning[name] for name in EVENT_OCALLS if name in spinning)

    def features(self, side: Side) -> frozenset[Feature]:
        return self.enclave_features if side is Side.TRUSTED else self.host_features

    def deep_structs(self, side: Side) -> tuple[DeepStruct, ...]:
        """Those that the runtime of `side` copies. On the host it sees only marked calls."""
        functions = [*self.ecalls.own, *self.ocalls.own]
        if side is Side.UNTRUSTED:
            functions = [function for function in functions if function.is_marked]
        used = {buffer.deep_struct for function in functions for buffer in function.buffers}
        records = (item for item in self.interface.types if isinstance(item, Record))
        return tuple(plan_deep_struct(record) for record in records if record.name in used)


def make_plan(interface: Interface, settings: Settings, delegated: Collection[str] = ()) -> Plan:
    """`delegated` names unmarked functions whose stubs and bridges another generator writes."""
    planner = _Planner(interface, settings, delegated)
    ecalls = planner.calls(Side.TRUSTED, interface.ecalls)
    ocalls = planner.calls(Side.UNTRUSTED, interface.ocalls)
    return Plan(
        interface=interface,
        settings=settings,
        hash=interface_hash(interface),
        ecalls=ecalls,
        ocalls=ocalls,
        enclave_features=enclave_features(ecalls.own, ocalls.own),
        host_features=host_features(ecalls.own, ocalls.own),
    )


class _Planner:
    def __init__(
        self, interface: Interface, settings: Settings, delegated: Collection[str]
    ) -> None:
        self._interface = interface
        self._use_prefix = settings.use_prefix
        self._graphs = settings.graphs and interface.allows_graphs
        self._delegated = delegated
        self._definitions = Definitions(interface.types)
        self._functions = {function.name: function for function in interface.functions}
        self._callees = {name for bundle in interface.bundles for name in bundle.callees}
        self._reached: dict[str, tuple[str, ...]] = {}
        self._caches = _numbered(ecall for ecall in interface.ecalls if ecall.memoize)

    def calls(self, side: Side, declared: tuple[Function, ...]) -> Calls:
        bundles = [bundle for bundle in self._interface.bundles if bundle.side is side]
        functions = [*declared, *bundles]
        rows = [*declared, *self._hidden_rows(side, bundles)]
        sdk_ids = _numbered(rows)
        ids = _numbered(function for function in functions if function.marked)
        first_hidden = len(declared)
        plans = (
            self._function(item, sdk_ids.get(item.name, first_hidden), ids.get(item.name))
            for item in functions
        )
        table = (row if row.id == i else replace(row, id=i) for i, row in enumerate(rows))
        return Calls(tuple(plans), tuple(table), first_hidden)

    def _hidden_rows(self, side: Side, bundles: list[Function]) -> list[Function]:
        interface = self._interface
        if side is Side.TRUSTED and interface.has_marks:
            return [self._hidden(ENTRY_ECALL, side)]
        if side is Side.UNTRUSTED and any(ocall.marked for ocall in interface.ocalls):
            # An ocall bundle has an id of its own, for the sake of its allow() list.
            return [self._hidden(SERVICE_OCALL, side), *bundles]
        return []

    def _hidden(self, name: str, side: Side) -> Function:
        void, span = CType("void", Kind.VOID), Span(self._interface.path, 1, 1, 1, 1)
        return Function(name, side, void, (), span, public=side is Side.TRUSTED, marked=True)

    def _function(self, function: Function, sdk_id: int, id: int | None) -> FunctionPlan:
        definitions = self._definitions
        frame = plan_frame(function, definitions)
        stub = stub_name(function, self._interface, self._use_prefix)
        return FunctionPlan(
            source=function,
            sdk_id=sdk_id,
            id=id,
            cache=self._caches.get(function.name),
            frame=frame,
            buffers=plan_buffers(function, frame, definitions),
            entries=plan_entries(function, stub, self._graphs),
            key=plan_key(function, definitions) if function.memoize else (),
            invalidations=self._invalidations(function, frame),
            invalidated_caches=tuple(
                self._caches[i.target] for i in function.invalidates if i.target in self._caches
            ),
            prefetches=self._prefetches(function, frame),
            is_called_by_bundle=function.name in self._callees,
            is_delegated=function.name in self._delegated,
        )

    def _invalidations(self, function: Function, frame: Frame) -> tuple[Pattern, ...]:
        if function.side is Side.UNTRUSTED and function.body is not None:
            # It runs on the host, so the enclave does not see the arguments of its calls.
            return tuple(Pattern(target, ()) for target in self._reached_caches(function.name))
        return tuple(
            plan_pattern(item, function, frame, self._functions[item.target], self._definitions)
            for item in function.invalidates
        )

    def _prefetches(self, function: Function, frame: Frame) -> tuple[Pattern, ...]:
        keys = (
            Invalidation(each.target, each.span, each.arguments) for each in function.prefetches
        )
        return tuple(
            plan_pattern(key, function, frame, self._functions[key.target], self._definitions)
            for key in keys
        )

    def _reached_caches(self, name: str) -> tuple[str, ...]:
        """Those that the function, or anything that it calls, invalidates."""
        if name not in self._reached:
            function = self._functions[name]
            targets = [item.target for item in function.invalidates]
            for callee in function.callees:
                targets += self._reached_caches(callee)
            self._reached[name] = tuple(dict.fromkeys(targets))
        return self._reached[name]


def _numbered(functions: Iterable[Function]) -> dict[str, int]:
    return {function.name: number for number, function in enumerate(functions)}


def _creates_thread(ocall: Function) -> bool:
    return (
        ocall.name == "pthread_create_ocall"
        and [parameter.type.base for parameter in ocall.parameters] == ["unsigned long long"]
        and ocall.result.base == "int"
        and not ocall.marked
    )
