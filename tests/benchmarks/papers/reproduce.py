"""Reproduce both papers: python -m tests.benchmarks.papers.reproduce

Prints the results and draws docs/img/papers-*.png. Exits with 1 if a claim or a target fails.
"""

import itertools
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from threadpoolctl import threadpool_limits

from edgewatch.graph.conditions import check_conditions
from edgewatch.graph.correlation import correlation_matrix
from edgewatch.graph.folk import RATE
from edgewatch.graph.lasso import closed_form_lasso, graphical_lasso
from edgewatch.graph.path import lasso_with_edges
from tests.benchmarks.papers import changes
from tests.benchmarks.papers.table1 import table_1
from tests.support import gaussian

IMAGES = Path(__file__).parents[3] / "docs" / "img"
TRIALS = range(15)
TUNING_TRIALS = range(100, 108)
RATES = (0.5, 1, 1.5, 2, 3, 5, 8)
BOUNDS = (1, 1.33, 2)  # as multiples of the true ℓ1 norm of what is to be learned


def example_1(axes):
    rng = np.random.default_rng(0)
    matrix = correlation_matrix(rng.standard_normal((10, 10)) @ rng.standard_normal((10, 10)).T)

    def count(penalty):
        return len(graphical_lasso(matrix, penalty).edges)

    def breakpoints(high, above, low, below):
        if above == below or high - low < 1e-8:
            return [(high, above, below)] * (above != below)
        middle = (high + low) / 2
        edges = count(middle)
        return breakpoints(high, above, middle, edges) + breakpoints(middle, edges, low, below)

    grid = [(penalty, count(penalty)) for penalty in np.geomspace(1, 1e-4, 400)]
    found = [point for high, low in itertools.pairwise(grid) for point in breakpoints(*high, *low)]
    steps = [below - above for _, above, below in found]
    print(
        f"Example 1: {len(found)} breakpoints from 0 to {grid[-1][1]} edges, "
        f"{steps.count(1)} adding one edge and {steps.count(-1)} removing one"
    )
    axes.step([1, *(p[0] for p in found), 1e-4], [0, *(p[2] for p in found), grid[-1][1]], where="post")
    axes.set(xscale="log", xlabel="λ", ylabel="Edges", title="Example 1: one edge at a time")
    return set(map(abs, steps)) == {1}


def example_2(axes):
    rng, penalty = np.random.default_rng(0), 0.85 - 1e-6
    gaps, shares = np.linspace(0, 0.014, 15), []
    for gap in gaps:
        matrices = [gaussian.separated_tree(rng, 100, gap)[0] for _ in range(100)]
        verdicts = [
            (check_conditions(m, penalty).hold, closed_form_lasso(m, penalty).exact) for m in matrices
        ]
        shares.append(np.sum(verdicts, axis=0))
    hold, exact = np.transpose(shares)
    print(f"Example 2: of 100 matrices at ω = 0.011, C1 to C3 hold for {hold[11]} and {exact[11]} are exact")
    print(f"           at ω = 0.005, they hold for {hold[5]} and {exact[5]} are exact")
    axes.plot(gaps, exact, "o-", label="Closed form is the optimum")
    axes.plot(gaps, hold, "s-", label="C1 to C3 hold")
    axes.axvline(0.01, color="grey", linestyle=":", label="The paper's bound")
    axes.set(
        xlabel="Gap ω", ylabel="% of matrices", title="Example 2: trees of 100 vertices", xticks=gaps[::5]
    )
    axes.legend(loc="center left", fontsize=8)
    return hold[11:].min() == 100 and (exact >= hold).all()


def example_3(axes):
    matrix = gaussian.sample_correlation(np.random.default_rng(0), gaussian.capacitance(), 2000)
    sizes = np.sort(np.abs(matrix[np.triu_indices(10, 1)]))[::-1]
    solution = lasso_with_edges(matrix, 9)
    conditions = check_conditions(matrix, solution.penalty)
    recovered = gaussian.as_set(solution.edges) == gaussian.as_set(gaussian.CIRCUIT)
    print(
        f"Example 3: σ1, σ9, σ10 = {sizes[[0, 8, 9]].round(4)}, λ = {solution.penalty:.4f}, {conditions}, "
        f"{solution.iterations} iterations, circuit recovered: {recovered}"
    )
    places = np.array([[1, 2], [0, 1], [1, 0], [0, 0], [1, 1], [2, 1], [2, 2], [3, 1], [2, 0], [3, 0]])
    for edges, label, style in (
        (gaussian.CIRCUIT, "Circuit", {"color": "lightgrey", "linewidth": 9}),
        (solution.edges, "Closed form", {"color": "C0"}),
    ):
        axes.plot(*places[np.array(edges)].T, **style)[0].set_label(label)
    for node, place in enumerate(places, 1):
        axes.text(*place, node, ha="center", va="center", bbox={"boxstyle": "circle", "facecolor": "white"})
    axes.set(title="Example 3: an RC circuit", xlim=(-0.3, 3.3), ylim=(-0.3, 2.7))
    axes.legend(loc="upper center", ncols=2, frameon=False)
    axes.axis("off")
    return recovered and conditions.hold and solution.iterations == 0


def curves(trials, scratch, bound, rate, select=True):
    found = []
    for trial in trials:
        baseline = np.zeros_like(trial.before) if scratch else trial.before
        norm = np.abs(trial.after - baseline).sum(axis=1).max()
        estimates = changes.follow(baseline, trial.samples, bound * norm, rate, select)
        found.append(changes.errors(estimates, trial.after))
    return np.array(found)


def tuned(trials, scratch, select=(True, False)):
    """The same search for both learners, on trials of its own: the fewest samples, then the least error."""

    def score(setting):
        found = curves(trials, scratch, *setting)
        return changes.samples_needed(found), found.mean()

    return min(itertools.product(BOUNDS, RATES, select), key=score)


def figure_1(axes, size):
    tuning, trials = ([changes.change(seed, size) for seed in seeds] for seeds in (TUNING_TRIALS, TRIALS))
    scratch, folk = tuned(tuning, scratch=True), tuned(tuning, scratch=False)
    learned = []
    for trial in trials:
        *_, weights = changes.follow(0 * trial.before, trial.history, 1.2, RATE)
        learned.append(trial._replace(before=weights))
    results = {
        "From scratch": curves(trials, True, *scratch),
        "FOLk-DGM": curves(trials, False, *folk),
        "FOLk-DGM, learned baseline": curves(learned, False, *folk),
        "FOLk-DGM, no selection": curves(trials, False, *tuned(tuning, False, select=[False])),
    }
    print(f"Figure 1, p = {size}: (Δ / true norm, rate, selection) from scratch {scratch}, FOLk-DGM {folk}")
    counts = np.arange(changes.BLOCK, changes.SAMPLES + 1, changes.BLOCK)
    for (label, found), style in zip(results.items(), ("-", "-", "--", ":"), strict=True):
        needed = changes.samples_needed(found)
        print(f"  {label:28} {needed:5} samples; last error {found[:, -1].mean():.3f}")
        (line,) = axes.plot(counts, found.mean(axis=0), style, label=label)
        if style == "-":
            axes.fill_between(
                counts, *np.percentile(found, [25, 75], axis=0), color=line.get_color(), alpha=0.2
            )
    axes.axhline(changes.GOAL, color="grey", linewidth=0.8)
    axes.set(xlabel="Samples since the change", ylabel="ℓ∞ error", title=f"p = {size}", ylim=(0, 0.4))
    axes.legend()
    return 2 * changes.samples_needed(results["FOLk-DGM"]) <= changes.samples_needed(results["From scratch"])


def draw(name, panels):
    figure, axes = plt.subplots(1, len(panels), figsize=(11, 3.6), layout="constrained")
    passed = [panel(place) for panel, place in zip(panels, axes, strict=True)]
    figure.savefig(IMAGES / f"papers-{name}.png", dpi=90)
    return all(passed)


if __name__ == "__main__":
    with threadpool_limits(1):
        passed = [
            draw("lasso", [example_1, example_2, example_3]),
            draw("folk", [lambda axes: figure_1(axes, 40), lambda axes: figure_1(axes, 60)]),
            table_1(),
        ]
    sys.exit(not all(passed))
