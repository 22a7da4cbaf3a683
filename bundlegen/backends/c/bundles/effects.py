"""Which variables a part of a body reads and writes. A buffer counts as one variable."""

from collections.abc import Iterator

from bundlegen.model import body

Node = body.Expression | body.Statement


def walk(root: Node) -> Iterator[Node]:
    """`root` and all that is evaluated as part of it."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += [part for part in _parts(node) if part]


def _parts(node: Node) -> tuple[Node | None, ...]:
    match node:
        case body.Operator(_, parts) | body.Call(_, parts):
            return parts
        case body.Array(part) | body.Address(part) | body.NoArray(part) | body.Cast(_, part):
            return (part,)
        case body.Member(part) | body.DeepMember(part) | body.Effect(_, part):
            return (part,)
        case body.Element():
            return node.region, node.index
        case body.Assignment():
            return node.place, node.value
        case body.Declaration() | body.Jump():
            return (node.value,)
        case body.Block():
            return node.statements
        case body.If():
            return node.condition, node.then, node.otherwise
        case body.Loop():
            return node.condition, *node.steps, node.body
    return ()


def variable_of(node: Node | None) -> str | None:
    """The variable that a place or a region is part of."""
    match node:
        case body.Text(name) | body.Buffer(name):
            return name
        case body.Array(whole) | body.Address(whole) | body.Member(whole) | body.DeepMember(whole):
            return variable_of(whole)
        case body.Element(region):
            return variable_of(region)
    return None


def names_read(node: Node) -> set[str]:
    return {name for part in walk(node) if (name := variable_of(part)) and not is_literal(name)}


def names_written(root: Node) -> set[str]:
    """A call counts as writing each buffer that it is given."""
    places: list[Node] = []
    for node in walk(root):
        if isinstance(node, body.Assignment):
            places.append(node.place)
        elif isinstance(node, body.Call):
            places += [item for item in node.arguments if isinstance(item, body.Region)]
    return {name for place in places if (name := variable_of(place))}


def has_effects(root: Node) -> bool:
    return any(isinstance(node, body.Call | body.Assignment) for node in walk(root))


def is_literal(text: str) -> bool:
    """Whether the text of a `body.Text` is a number or NULL."""
    return text == "NULL" or text[0] in ".0123456789"
