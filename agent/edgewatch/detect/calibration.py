"""From the healthy history of an average to its limit.

    base = max(threshold × max(σ, floor), min(threshold × σ × max(κ/3, 1)^0.75, 2.3 × peak))
    limit = base × √(1 + 6 × (span + 32) / n) × chances^0.1

σ, κ and the peak are the standard deviation, the kurtosis and the second-highest block of the average, over n
samples that the model had not yet seen. The floor is what σ would be on independent samples.
"""

from __future__ import annotations

import numpy as np

from edgewatch.detect.arrays import TINY, Floats
from edgewatch.detect.tuning import BATCH, Tuning

# The rows of a history: the samples, the sum of the symptom, and the sums of the average's excess over its
# usual value, to the second and to the fourth power. Then the excess's two highest peaks, one a block.
COUNT, TOTAL, SQUARES, FOURTHS, HIGHEST, SECOND = range(6)
SHORTEST = 2 * BATCH  # samples of history, without which there is no limit


def kurtosis_of(history: Floats) -> Floats:
    count = np.maximum(history[COUNT], 1)
    return np.asarray(history[FOURTHS] / count / ((history[SQUARES] / count) ** 2 + TINY))


def limits(
    history: Floats, threshold: Floats, span: Floats, floor: Floats, chances: Floats | float, tuning: Tuning
) -> Floats:
    """The limits, with so many times the usual `chances` of a false alert."""
    count = np.maximum(history[COUNT], 1)
    variance = history[SQUARES] / count
    gaussian = threshold * np.maximum(np.sqrt(variance), floor)
    heavy = threshold * np.sqrt(variance) * np.maximum(kurtosis_of(history) / 3, 1) ** tuning.tail
    young = np.sqrt(1 + tuning.youth * (span + 32) / count)
    limit = np.maximum(gaussian, np.minimum(heavy, tuning.record * history[SECOND])) * young
    return np.where(count >= SHORTEST, limit * chances**tuning.chances_power, np.inf)
