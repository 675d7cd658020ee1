"""The closed form on the strongest forest among the correlations that chance cannot explain."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgewatch.graph.formula import Support, forest_violation, formula
from edgewatch.graph.solution import TOLERANCE, Floats, Indices, Solution
from edgewatch.graph.tree import maximum_spanning_tree


class Forest(NamedTuple):
    """Edges from each a[k] to b[k], with a < b. `penalty` is λ."""

    a: Indices
    b: Indices
    penalty: float

    def solve(self, correlation: NDArray[np.floating]) -> Solution:
        """The closed form on these edges. It is `exact` if no other edge belongs to the lasso's optimum."""
        matrix = np.clip(correlation.astype(float), TOLERANCE - 1, 1)
        support = Support(len(matrix), self.a, self.b)
        residue = support.residue(matrix, self.penalty)
        return Solution(
            formula(support, residue), self.penalty, forest_violation(matrix, self.penalty, support, residue)
        )


def chance(variables: float) -> float:
    """The z-score that some pair among so many unrelated variables passes less than once in a thousand."""
    return math.sqrt(4 * math.log(variables + 1) + 14)


def forest_lasso(correlation: NDArray[np.floating], bar: Floats) -> Forest:
    """The maximum spanning forest of the pairs whose correlation passes the `bar` of both variables.

    λ is the least `bar`.
    """
    strength = np.abs(correlation)
    strength *= (strength > bar) & (strength > bar[:, None])
    a, b = maximum_spanning_tree(strength)
    linked = strength[a, b] > 0
    return Forest(np.minimum(a, b)[linked], np.maximum(a, b)[linked], float(bar.min(initial=1)))
