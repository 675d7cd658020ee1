"""Time the graphical lasso and FOLk-DGM beside their peers: python -m tests.benchmarks.papers.speed

CPU time on one BLAS thread. Exits with 1 if a target is missed.
"""

import contextlib
import io
import signal
import sys
import time
import warnings

import numpy as np
import sklearn.covariance
from gglasso.solver.single_admm_solver import block_SGL
from skglm.covariance import GraphicalLasso
from threadpoolctl import threadpool_limits

from edgewatch.graph.conditions import check_conditions
from edgewatch.graph.lasso import graphical_lasso, optimality_violation
from tests.benchmarks.papers.table1 import table_1
from tests.support import gaussian

ACCURACY = 1e-6  # the largest error that a peer may leave in an entry of the precision
TOLERANCES = [10.0**-digits for digits in range(2, 12)]
PATIENCE = 5  # CPU seconds after which one run of a peer is cut off

PEERS = {
    "scikit-learn": lambda s, penalty, tol: sklearn.covariance.graphical_lasso(
        s, penalty, tol=tol, enet_tol=tol
    )[1],
    "skglm": lambda s, penalty, tol: (
        GraphicalLasso(penalty, tol=tol, inner_tol=tol).fit(s, mode="precomputed").precision_
    ),
    "gglasso": lambda s, penalty, tol: block_SGL(s, penalty, np.eye(len(s)), tol=tol, rtol=tol)["Theta"],
}


def cut_off(*_):
    raise TimeoutError


def timed(function, *arguments, runs=1):
    """The least CPU time of some runs, and the result."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        with contextlib.redirect_stdout(io.StringIO()):
            result = function(*arguments)
        times.append(time.process_time() - start)
    return min(times), result


def peer_time(peer, matrix, solution):
    """The time at the loosest tolerance that is accurate enough, and a mark if that is only a lower bound."""
    for tolerance in TOLERANCES:
        signal.setitimer(signal.ITIMER_PROF, PATIENCE)
        start = time.process_time()
        try:
            seconds, precision = timed(peer, matrix, solution.penalty, tolerance)
        except (TimeoutError, SystemError):  # Numba wraps the first in the second
            return time.process_time() - start, ">"
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        if np.abs(precision - solution.precision).max() <= ACCURACY:
            again = timed(peer, matrix, solution.penalty, tolerance, runs=3)[0] if seconds < 0.5 else seconds
            return min(seconds, again), ""
    return seconds, ">"


def compare(label, matrix, penalty, target):
    ours, solution = timed(graphical_lasso, matrix, penalty, runs=4)
    assert optimality_violation(matrix, solution.precision, penalty) < 1e-8
    assert check_conditions(matrix, penalty).acyclic == (solution.iterations == 0) == (label == "acyclic")
    peers = {name: peer_time(peer, matrix, solution) for name, peer in PEERS.items()}
    fastest, mark = min(peers.values())
    print(
        f"{label:8} d = {len(matrix):4}  λ = {penalty:<4} {len(solution.edges):4} edges",
        f"ours {ours * 1e3:.2f} ms",
        *(f"{name} {bound}{seconds * 1e3:.1f} ms" for name, (seconds, bound) in peers.items()),
        f"{mark}{fastest / ours:.1f} times (target {target or 'none'})",
        sep=" | ",
        flush=True,
    )
    return fastest >= target * ours


def lasso():
    rng, met = np.random.default_rng(0), []
    for peer in PEERS.values():  # Numba compiles on the first call
        timed(peer, gaussian.tree_correlation(rng, 10, 0.5, 0.6)[0], 0.45, 1e-4)
    for size in 100, 500, 1000, 2000:
        truth = np.linalg.inv(gaussian.tree_correlation(rng, size, 0.5, 0.6)[0])
        met.append(compare("acyclic", gaussian.sample_correlation(rng, truth, 5000), 0.45, 20))
    for size in 100, 200, 500:
        matrix = gaussian.sample_correlation(rng, gaussian.sparse_precision(rng, size), 5 * size)
        met += [compare("cyclic", matrix, penalty, 2) for penalty in (0.2, 0.1)]
    for size in 100, 200:
        matrix = gaussian.sample_correlation(rng, gaussian.sparse_precision(rng, size), 5 * size)
        compare("dense", matrix, 0.03, 0)
    return all(met)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGPROF, cut_off)
    with threadpool_limits(1):
        sys.exit(not all([lasso(), table_1()]))
