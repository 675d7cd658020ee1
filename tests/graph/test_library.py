import doctest
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "library.md"


def test_the_examples_in_the_docs_run():
    failed, attempted = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert (failed, attempted) == (0, PAGE.read_text(encoding="utf-8").count(">>> "))


def test_the_library_opens_no_socket_and_loads_no_mqtt_or_command_line():
    script = """
import sys
sys.addaudithook(lambda event, _: event.startswith("socket.") and print(event))
from edgewatch import FolkDGM, Monitor, correlation_matrix, graphical_lasso, lasso_with_edges, tree_lasso
banned = "paho", "typer", "prometheus_client", "scipy", "sklearn", "edgewatch.cli", "edgewatch.service"
print([name for name in sys.modules if name.startswith(banned)])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
