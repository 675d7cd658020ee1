"""`edgewatch graph`."""

from typing import TYPE_CHECKING, Annotated, NamedTuple

import orjson
import typer

from edgewatch.cli import options
from edgewatch.cli.terminal import printable, tell
from edgewatch.errors import InputError

if TYPE_CHECKING:
    from edgewatch.graph.solution import Floats, Solution

# A d×d matrix of this many columns takes 200 MB, and the work needs several.
MAX_COLUMNS = 5000


class _Edge(NamedTuple):
    a: str
    b: str
    precision: float
    partial_correlation: float


def graph(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Tables with a column a sensor; - is standard input."),
    ],
    penalty: Annotated[
        float | None, typer.Option("--lambda", metavar="X", help="The penalty: higher gives fewer edges.")
    ] = None,
    edges: Annotated[
        int | None, typer.Option("--edges", metavar="K", help="Find the penalty that gives K edges.")
    ] = None,
    day_first: options.DayFirst = None,
    comma: options.Comma = None,
    timezone: options.Timezone = None,
    encoding: options.Encoding = None,
    by_file: options.ByFile = False,
    json: options.Json = False,
    dot: Annotated[bool, typer.Option("--dot", help="Print the graph for Graphviz.")] = False,
) -> None:
    """Show which columns of a table depend directly on each other.

    This is the graphical lasso of their correlation matrix. The default is the spanning tree.

    \b
    Examples:
      edgewatch graph export.csv
      edgewatch graph export.csv --lambda 0.3 --json
      edgewatch graph export.csv --edges 20 --dot | dot -Tsvg > graph.svg
    """
    if penalty is not None and edges is not None:
        raise InputError("--lambda and --edges both set the penalty; give one of them")
    if json and dot:
        raise InputError("--json and --dot both set the format; give one of them")
    from edgewatch.graph.lasso import graphical_lasso
    from edgewatch.graph.path import lasso_with_edges
    from edgewatch.graph.tree import tree_lasso
    from edgewatch.ingest.recordings import read_matrix

    names, table = read_matrix(
        *files, day_first=day_first, comma=comma, timezone=timezone, encoding=encoding, by_file=by_file
    )
    correlation = _correlate(", ".join(files), names, table)
    if penalty is not None:
        solution = graphical_lasso(correlation, penalty)
    else:
        solution = tree_lasso(correlation) if edges is None else lasso_with_edges(correlation, edges)
    found = [
        _Edge(names[a], names[b], float(solution.precision[a, b]), partial)
        for (a, b), partial in zip(
            solution.edges.tolist(), solution.partial_correlations.tolist(), strict=True
        )
    ]
    found.sort(key=lambda edge: -abs(edge.partial_correlation))
    if json:
        head = {"lambda": solution.penalty, "exact": solution.exact, "violation": solution.violation}
        print(orjson.dumps(head | {"edges": [edge._asdict() for edge in found]}).decode())
        return
    summary = _summary(solution, tree=penalty is None and edges is None)
    print("\n".join(_dot(names, found, summary) if dot else _text(found, summary)))


def _correlate(file: str, names: list[str], table: "Floats") -> "Floats":
    import numpy as np

    from edgewatch.graph.correlation import correlation_matrix

    if len(table) < 2 or not 2 <= len(names) <= MAX_COLUMNS:
        raise InputError(
            f"{file}: it has {len(table):,} row(s) of {len(names):,} numeric column(s); "
            f"give at least 2 rows of 2 to {MAX_COLUMNS:,} columns"
        )
    correlation = correlation_matrix(table)
    alone = [names[k] for k in np.flatnonzero(np.count_nonzero(correlation, axis=0) == 1)]
    if alone:
        listed = ", ".join(alone[:5]) + ", ..." * (len(alone) > 5)
        tell(f"No edges for {len(alone):,} constant, nearly empty or uncorrelated column(s): {listed}")
    return correlation


def _summary(solution: "Solution", tree: bool) -> str:
    count, size = len(solution.edges), len(solution.precision)
    head = f"{count:,} edge{'s' * (count != 1)} among {size:,} columns at lambda {solution.penalty:.6g}"
    if solution.exact:
        return f"{head}: the graphical lasso's optimum."
    if tree:
        return f"{head}: the best spanning tree, which is not the graphical lasso's optimum."
    return (
        f"{head}: an approximation, off the optimality conditions by {solution.violation:.1g}; raise lambda."
    )


def _text(edges: list[_Edge], summary: str) -> list[str]:
    rows = [f"{e.partial_correlation:+19.3g}  {printable(e.a)} -- {printable(e.b)}" for e in edges]
    return [summary, "", "PARTIAL CORRELATION  EDGE", *rows] if rows else [summary]


def _dot(names: list[str], edges: list[_Edge], summary: str) -> list[str]:
    node = {name: _quoted(name) for name in names}
    lines = [f"label={_quoted(summary)}", *node.values()]
    for a, b, _, partial in edges:
        style = "solid" if partial > 0 else "dashed"
        looks = f'label="{partial:.2g}", style={style}, penwidth={1 + 3 * abs(partial):.2f}'
        lines.append(f"{node[a]} -- {node[b]} [{looks}]")
    return ["graph edgewatch {", *(f"  {line};" for line in lines), "}"]


def _quoted(text: str) -> str:
    """A DOT string that Graphviz draws as it is: it reads both backslash escapes and HTML entities."""
    return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'
