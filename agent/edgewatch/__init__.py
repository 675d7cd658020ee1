"""Learns how sensors depend on each other, and says which relationship broke.

The library loads on first use, so that the command line starts without NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edgewatch.detect.monitor import Monitor as Monitor
    from edgewatch.errors import EdgewatchError as EdgewatchError
    from edgewatch.errors import InputError as InputError
    from edgewatch.events import Event as Event
    from edgewatch.frames import Findings as Findings
    from edgewatch.frames import find_incidents as find_incidents
    from edgewatch.graph.conditions import Conditions as Conditions
    from edgewatch.graph.conditions import check_conditions as check_conditions
    from edgewatch.graph.correlation import correlation_matrix as correlation_matrix
    from edgewatch.graph.covariance import RunningCovariance as RunningCovariance
    from edgewatch.graph.folk import DifferenceLearner as DifferenceLearner
    from edgewatch.graph.folk import FolkDGM as FolkDGM
    from edgewatch.graph.folk import regression_weights as regression_weights
    from edgewatch.graph.lasso import closed_form_lasso as closed_form_lasso
    from edgewatch.graph.lasso import graphical_lasso as graphical_lasso
    from edgewatch.graph.lasso import optimality_violation as optimality_violation
    from edgewatch.graph.path import lasso_with_edges as lasso_with_edges
    from edgewatch.graph.solution import Solution as Solution
    from edgewatch.graph.tree import tree_lasso as tree_lasso
    from edgewatch.state.monitor_files import load_monitor as load_monitor
    from edgewatch.state.monitor_files import save_monitor as save_monitor
else:
    _MODULES = {
        "detect.monitor": "Monitor",
        "errors": "EdgewatchError InputError",
        "events": "Event",
        "frames": "Findings find_incidents",
        "graph.conditions": "Conditions check_conditions",
        "graph.correlation": "correlation_matrix",
        "graph.covariance": "RunningCovariance",
        "graph.folk": "DifferenceLearner FolkDGM regression_weights",
        "graph.lasso": "closed_form_lasso graphical_lasso optimality_violation",
        "graph.path": "lasso_with_edges",
        "graph.solution": "Solution",
        "graph.tree": "tree_lasso",
        "state.monitor_files": "load_monitor save_monitor",
    }
    _HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'edgewatch' has no attribute {name!r}")
        return getattr(import_module(f"edgewatch.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
