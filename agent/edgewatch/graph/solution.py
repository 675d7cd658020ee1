"""What every graphical lasso function returns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# In units of correlation: far above the rounding of a float64 inverse, far below any sampling error.
TOLERANCE = 1e-9


def pairs(mask: NDArray[np.bool_]) -> tuple[Indices, Indices]:
    """The rows and columns of the true entries above the diagonal, in reading order."""
    a, b = np.divmod(np.flatnonzero(mask), len(mask))
    above = a < b
    return a[above], b[above]


@dataclass(frozen=True, eq=False)
class Solution:
    """An estimate of the inverse correlation matrix, and how far it is from the lasso's optimum."""

    precision: Floats
    """The d×d estimate (the paper's S)."""
    penalty: float
    """The weight of the off-diagonal ℓ1 norm (λ)."""
    violation: float
    """The largest breach of the optimality conditions (9); infinite if not positive definite."""
    iterations: int = 0
    """Steps of the numerical solver over all components; 0 if the closed form was enough."""

    @property
    def exact(self) -> bool:
        """Whether `precision` is the graphical lasso's optimum at `penalty`."""
        return self.violation <= TOLERANCE

    @cached_property
    def edges(self) -> Indices:
        """One sorted row (a, b), with a < b, for each nonzero entry."""
        return np.column_stack(pairs(self.precision != 0))

    @property
    def partial_correlations(self) -> Floats:
        """The partial correlation of each row of `edges`."""
        a, b = self.edges.T
        scale = np.sqrt(self.precision.diagonal())
        return np.asarray(-self.precision[a, b] / (scale[a] * scale[b]))
