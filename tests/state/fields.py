"""Lists what the present format saves: `python -m tests.state.fields > tests/state/format-N.txt`."""

from edgewatch.state import codec
from edgewatch.state.schema import Array, Record, Row, Scalar, Symmetric


def walk(kind, path):
    """Every type in a schema, with its place."""
    yield path, kind
    if isinstance(kind, Record):
        for key, field in kind.fields.items():
            yield from walk(field.kind, f"{path}/{key}")
    elif isinstance(kind, Row):
        for place, item in enumerate(kind.items):
            yield from walk(item, f"{path}/{place}")
    elif kind_inside := getattr(kind, "item", None):
        mark = {"Many": "[]", "Table": "{}", "ByColumn": "{}", "Nullable": "?"}.get(type(kind).__name__, "")
        yield from walk(kind_inside, path + mark)


def lines():
    """A line for each value. A schema that several files hold, such as the monitor's, is listed once."""
    for kind, schema in codec.SCHEMAS.items():
        inside = ()
        for path, part in walk(schema, kind.__name__):
            if path.startswith(inside):
                continue
            if part is not schema and any(part is other for other in codec.SCHEMAS.values()):
                inside += (path + "/",)
                yield f"{path} {next(k.__name__ for k, other in codec.SCHEMAS.items() if other is part)}"
            elif isinstance(part, Scalar):
                yield f"{path} {part.kind.__name__}"
            elif isinstance(part, Symmetric):
                yield f"{path} symmetric({part.size.__name__})"
            elif isinstance(part, Array):
                shape = ", ".join(str(getattr(length, "__name__", length)) for length in part.shape)
                yield f"{path} {part.dtype(0).dtype.kind}({shape})"


if __name__ == "__main__":
    print(*sorted(lines()), sep="\n")
