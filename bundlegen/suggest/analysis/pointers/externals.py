"""What calls of the C library, and ocalls, do with the addresses that they are given."""

import re
from collections.abc import Callable
from functools import cache

from bundlegen.model.interface import Direction
from bundlegen.suggest.analysis.library import behaviour_of
from bundlegen.suggest.analysis.pointers.addresses import UNLIMITED, Address, Kind, Object
from bundlegen.suggest.analysis.pointers.frames import Access, Call
from bundlegen.suggest.analysis.pointers.graph import Node
from bundlegen.suggest.analysis.program import External, Stub

_TREE_NODE = 32  # bytes


class ExternalCall:
    def __init__(self, call: Call) -> None:
        self._call, self._graph = call, call.frame.graph

    def of_function(self, function: External) -> None:
        if not function.is_ambiguous and (model := _model_of(function.symbol)):
            model(self)
            return
        behaviour = behaviour_of(function)
        for position in range(len(self._call.arguments)):
            self._use(position, behaviour.use_of(position))
        self._give(self._graph.outside)

    def of_stub(self, stub: Stub) -> None:
        function = stub.function
        uses = [] if function.result.is_void else ["w"]
        for parameter in function.parameters:
            if parameter.copy and not parameter.is_user_check:
                uses.append("w" if Direction.OUT in parameter.copy.direction else "r")
            else:
                uses.append("k")
        is_deep = bool(stub.suffix) or stub.copies_members
        if is_deep:
            self._access(self._graph.outside, None, False)
            self._access(self._graph.outside, None, True)
        # A small struct may take two arguments, which moves the later ones.
        if is_deep or len(uses) != len(self._call.arguments):
            self.unknown()
            return
        for position, letter in enumerate(uses):
            if letter == "k":
                self._graph.flow(self._pointer(position), self._graph.exposed)
            if letter != "k" or not function.parameters[position - len(uses)].is_pointer:
                self._use(position, "r" if letter == "k" else letter)

    def unknown(self) -> None:
        for position in range(len(self._call.arguments)):
            self._use(position, "k")
        self._give(self._graph.outside)

    def _pointer(self, position: int) -> Node:
        arguments = self._call.arguments
        return (arguments[position].node if position < len(arguments) else None) or Node()

    def _size(self, position: int) -> int | None:
        arguments = self._call.arguments
        number = arguments[position].number if position < len(arguments) else None
        return number if isinstance(number, int) and 0 <= number < UNLIMITED else None

    def _access(self, pointer: Node, size: int | None, is_write: bool) -> None:
        frame = self._call.frame
        # What it reads may be pointers, which it may copy.
        frame.entry.accesses.append(Access(pointer, 0, size, is_write, frame.definition, True))

    def _give(self, node: Node) -> None:
        if self._call.result:
            self._graph.flow(node, self._call.result)

    def _use(self, position: int, letter: str) -> None:
        """The letters are those of library.Behaviour. The bytes that it reads may go anywhere."""
        graph, pointer = self._graph, self._pointer(position)
        if letter == "-":
            return
        self._access(pointer, None, False)
        graph.each(pointer, lambda address: graph.load(address, None, graph.exposed))
        if letter != "r":
            self._fill(pointer, None)
        if letter == "k":
            graph.flow(pointer, graph.exposed)

    def _fill(self, pointer: Node, size: int | None) -> None:
        self._access(pointer, size, True)
        self._graph.each(pointer, lambda a: self._graph.store(a, size, self._graph.outside))

    def allocate(self) -> None:
        self._give(
            self._graph.holding(Address(Object(Kind.HEAP, self._call.frame.definition.name)))
        )

    def reallocate(self) -> None:
        """The old object goes on standing for the moved one."""
        self.allocate()
        self.free()
        self._give(self._pointer(0))

    def free(self) -> None:
        graph, blocks = self._graph, Node()

        def note(address: Address) -> None:
            is_start = address.span(1).overlaps(Address(address.target).span(1))
            if address.target.is_foreign or (address.target.kind is Kind.HEAP and is_start):
                graph.add(blocks, Address(address.target))

        graph.each(self._pointer(0), note)
        self._access(blocks, None, True)

    def duplicate(self) -> None:
        self._access(self._pointer(0), None, False)
        self.allocate()

    def copy(self) -> None:
        graph, to, source, size = self._graph, self._pointer(0), self._pointer(1), self._size(2)
        self._access(to, size, True)
        self._access(source, size, False)
        graph.each(to, lambda one: graph.each(source, lambda other: graph.copy(one, other, size)))
        self._give(to)

    def set(self) -> None:
        self._access(self._pointer(0), self._size(2), True)
        self._give(self._pointer(0))

    def compare(self) -> None:
        for position in (0, 1):
            self._access(self._pointer(position), self._size(2), False)

    def measure(self) -> None:
        self._access(self._pointer(0), self._size(1), False)

    def copy_text(self) -> None:
        self._use(0, "w")
        self._use(1, "r")
        self._give(self._pointer(0))

    def search(self) -> None:
        self._access(self._pointer(0), None, False)
        self.within()

    def search_text(self) -> None:
        self._access(self._pointer(1), None, False)
        self.search()

    def within(self) -> None:
        graph, found = self._graph, Node()
        graph.each(
            self._pointer(0), lambda a: graph.add(found, a if a.target.is_foreign else a.indexed(1))
        )
        self._give(found)

    def same(self) -> None:
        self._give(self._pointer(0))

    def random(self) -> None:
        self._fill(self._pointer(0), self._size(1))

    def try_lock(self) -> None:
        """Only such functions look into a lock, so its first byte stands for it."""
        self._access(self._pointer(0), 1, False)
        self._access(self._pointer(0), 1, True)

    def lock(self) -> None:
        """A lock of the enclave's own holds no data. The traits of the call tell of its use."""
        graph, foreign = self._graph, Node()
        graph.each(
            self._pointer(0), lambda a: graph.add(foreign, a) if a.target.is_foreign else None
        )
        self._access(foreign, 1, False)
        self._access(foreign, 1, True)

    def start_arguments(self) -> None:
        """Both pointers of a `va_list` lead to one object that holds all further arguments."""
        graph = self._graph
        area = graph.holding(Address(self._call.frame.further_arguments).anywhere())
        graph.each(self._pointer(0), lambda address: graph.store(address.moved(8), 16, area))

    def copy_arguments(self) -> None:
        graph, source = self._graph, self._pointer(1)
        graph.each(self._pointer(0), lambda a: graph.each(source, lambda b: graph.copy(a, b, 24)))

    def format(self) -> None:
        """`snprintf`"""
        given = Node()
        for position in range(3, len(self._call.arguments)):
            self._graph.flow(self._pointer(position), given)
        self._format(given)

    def format_list(self) -> None:
        """`vsnprintf`"""
        graph, areas, given = self._graph, Node(), Node()
        graph.each(self._pointer(3), lambda address: graph.load(address.moved(8), 16, areas))
        graph.each(areas, lambda address: graph.load(address, 8, given))
        self._format(given)

    def _format(self, given: Node) -> None:
        graph, counted = self._graph, Node()
        self._fill(self._pointer(0), self._size(1))
        self._access(self._pointer(2), None, False)
        self._access(given, None, False)
        self._fill(counted, 8)

        def note(address: Address) -> None:
            if not (address.target.kind is Kind.CONSTANT and address.target.is_plain_format):
                graph.flow(given, counted)

        graph.each(self._pointer(2), note)

    def walk_tree(self) -> None:
        self._give(self._tree_nodes())

    def balance_tree(self) -> None:
        graph, nodes = self._graph, self._tree_nodes()
        self._access(nodes, _TREE_NODE, True)
        graph.each(nodes, lambda node: graph.store(node.moved(8), _TREE_NODE - 8, nodes))
        self._give(nodes)

    def _tree_nodes(self) -> Node:
        """Of libstdc++'s `map` and `set`. Each has a colour and three links."""
        graph, nodes = self._graph, Node()
        for position in range(len(self._call.arguments)):
            graph.flow(self._pointer(position), nodes)
        graph.each(nodes, lambda node: graph.load(node.moved(8), _TREE_NODE - 8, nodes))
        self._access(nodes, _TREE_NODE, False)
        return nodes

    def plan_rehash(self) -> None:
        """On the two numbers of libstdc++'s `_Prime_rehash_policy`."""
        self._access(self._pointer(0), 16, False)
        self._fill(self._pointer(0), 16)

    def throw(self) -> None:
        for position in range(len(self._call.arguments)):
            self._graph.flow(self._pointer(position), self._graph.exposed)

    def catch(self) -> None:
        self._give(self._graph.outside)

    def nothing(self) -> None:
        """It keeps no address that code could use while the enclave lives."""

    def own_memory(self) -> None:
        self._give(self._graph.holding(Address(Object(Kind.STACK, "the library's"))))


_MODELS: dict[str, Callable[[ExternalCall], None]] = {
    r"malloc|calloc|memalign|aligned_alloc|_Zn[wa]m(RKSt9nothrow_t)?": ExternalCall.allocate,
    r"realloc": ExternalCall.reallocate,
    r"free|_Zd[la]Pvm?": ExternalCall.free,
    r"strn?dup": ExternalCall.duplicate,
    r"(llvm\.)?mem(cpy|move)(\.[\w.]+)?": ExternalCall.copy,
    r"(llvm\.)?memset(\.[\w.]+)?": ExternalCall.set,
    r"memcmp|bcmp|strn?(case)?cmp|consttime_memequal": ExternalCall.compare,
    r"strn?len": ExternalCall.measure,
    r"strn?(cpy|cat)": ExternalCall.copy_text,
    r"strr?chr|memchr": ExternalCall.search,
    r"strstr": ExternalCall.search_text,
    r"llvm\.ptrmask\..*": ExternalCall.within,
    r"llvm\.(threadlocal\.address|launder\.invariant\.group)\..*": ExternalCall.same,
    r"sgx_read_rand": ExternalCall.random,
    r"(pthread|sgx_thread|sgx)_(mutex|rwlock|spin)_(rd|wr)?(un)?lock": ExternalCall.lock,
    r"(pthread|sgx_thread|sgx)_(mutex|rwlock|spin)_try(rd|wr)?lock": ExternalCall.try_lock,
    r"llvm\.va_start(\.\w+)?": ExternalCall.start_arguments,
    r"llvm\.va_copy(\.\w+)?": ExternalCall.copy_arguments,
    r"_ZSt18_Rb_tree_(in|de)crementP\w+": ExternalCall.walk_tree,
    r"_ZSt\d+_Rb_tree_(insert_and_rebalance|rebalance_for_erase)\w+": ExternalCall.balance_tree,
    r"_ZNKSt8__detail20_Prime_rehash_policy\w+": ExternalCall.plan_rehash,
    r"__cxa_allocate_exception": ExternalCall.allocate,
    r"__cxa_throw": ExternalCall.throw,
    r"__cxa_begin_catch": ExternalCall.catch,
    r"snprintf": ExternalCall.format,
    r"vsnprintf": ExternalCall.format_list,
    r"llvm\.(va_end|stacksave|stackrestore)(\.\w+)?|__cxa_atexit": ExternalCall.nothing,
    r"__errno(_location)?|get_errno_addr": ExternalCall.own_memory,
}


@cache
def _model_of(symbol: str) -> Callable[[ExternalCall], None] | None:
    return next((model for names, model in _MODELS.items() if re.fullmatch(names, symbol)), None)
