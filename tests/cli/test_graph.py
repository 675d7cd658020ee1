import csv
import json
import sys

import numpy as np
import pytest
from sklearn.covariance import graphical_lasso

from edgewatch.cli import main

NAMES = ["inlet", "pump", "outlet", "tank"]


@pytest.fixture
def chain():
    return np.random.default_rng(0).standard_normal((300, 4)).cumsum(axis=1)


@pytest.fixture
def graph(tmp_path, monkeypatch, capsys):
    """Runs the command on a table, and gives the exit status, standard output and standard error."""

    def run(table, *flags, names=NAMES):
        with (tmp_path / "table.csv").open("w", newline="", encoding="utf-8") as file:
            rows = ([1.8e9 + k, *("" if x != x else x for x in row)] for k, row in enumerate(table.tolist()))
            csv.writer(file).writerows([["time", *names], *rows])
        monkeypatch.setattr(sys, "argv", ["edgewatch", "graph", file.name, *flags])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def links(output):
    return {(edge["a"], edge["b"]) for edge in json.loads(output)["edges"]}


CHAIN = {("inlet", "pump"), ("pump", "outlet"), ("outlet", "tank")}


def test_the_default_is_the_spanning_tree_and_says_whether_it_is_optimal(graph, chain):
    status, output, _ = graph(chain, "--json")
    assert (status, links(output), json.loads(output)["exact"]) == (0, CHAIN, True)
    assert "not the graphical lasso's optimum" in graph(chain[:, [0, 1, 1, 3]])[1]
    text = graph(chain)[1]
    assert "3 edges among 4 columns" in text
    assert ": the graphical lasso's optimum" in text
    assert "outlet -- tank" in text.splitlines()[3]


@pytest.mark.parametrize("flags", [("--lambda", "0.2"), ("--edges", "4")])
def test_json_holds_the_entries_of_the_optimum(graph, chain, flags):
    result = json.loads(graph(chain, "--json", *flags)[1])
    expected = graphical_lasso(np.corrcoef(chain.T), result["lambda"], tol=1e-10, enet_tol=1e-12)[1]
    assert result["exact"]
    assert len(result["edges"]) == np.count_nonzero(np.triu(expected, 1))
    assert float(flags[1]) in (result["lambda"], len(result["edges"]))
    for edge in result["edges"]:
        a, b = NAMES.index(edge["a"]), NAMES.index(edge["b"])
        assert edge["precision"] == pytest.approx(expected[a, b], abs=1e-6)
        partial = -expected[a, b] / np.sqrt(expected[a, a] * expected[b, b])
        assert edge["partial_correlation"] == pytest.approx(partial, abs=1e-6)


def test_gaps_constants_and_copies(graph, chain):
    table = np.c_[chain, np.full(300, 0.1), np.full(300, np.nan)]
    table[np.random.default_rng(1).random(table.shape) < 0.1] = np.nan
    status, output, errors = graph(
        np.c_[table, table[:, 3]], "--json", names=[*NAMES, "flat", "empty", "copy"]
    )
    assert status == 0
    assert ("tank", "copy") in links(output)
    assert {(a, b.replace("copy", "tank")) for a, b in links(output)} == CHAIN | {("tank", "tank")}
    assert "flat, empty" in errors


def test_fewer_rows_than_columns(graph, chain):
    assert json.loads(graph(chain[:3], "--json", "--lambda", "0.05")[1])["exact"]


def test_odd_names_stay_text(graph, chain):
    names = ['a"];x[', "b\\", "c\x1b[2J", "°C &lt; \\N"]
    assert "\x1b" not in graph(chain, names=names)[1]
    assert {name for edge in links(graph(chain, "--json", names=names)[1]) for name in edge} == set(names)
    lines = graph(chain, "--dot", names=names)[1].splitlines()
    assert lines[2:6] == [r'  "a\"];x[";', r'  "b\\";', r'  "c\\x1b[2J";', r'  "°C &amp;lt; \\N";']
    assert sum(" -- " in line for line in lines) == 3


@pytest.mark.parametrize(
    ("rows", "flags", "cause"),
    [
        (300, ["--lambda", "0.1", "--edges", "2"], "one of them"),
        (300, ["--json", "--dot"], "one of them"),
        (300, ["--lambda", "-1"], "0 or more"),
        (300, ["--lambda", "nan"], "finite"),
        (300, ["--edges", "7"], "0 to 6"),
        (3, ["--lambda", "0"], "no inverse"),
        (1, [], "at least 2 rows"),
    ],
)
def test_bad_input_gets_one_line(graph, chain, rows, flags, cause):
    status, output, errors = graph(chain[:rows], *flags)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert cause in errors
