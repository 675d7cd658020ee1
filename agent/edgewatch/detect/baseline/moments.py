"""One mean and covariance of a section's sensors, though some joined late and others were away for a while.

Moments that come from different times disagree, as a summer's do with a year's, and the model would take
that for a relation. So what a sensor has missed is inferred from how it follows the others.
"""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from edgewatch.detect.arrays import Floats, Indices, Mask, mirror, regrouped
from edgewatch.detect.baseline.features import SUMMED, summed_columns
from edgewatch.graph.covariance import CHUNK, RunningCovariance

SANE = 1e31  # no covariance of real readings is larger
GIVEN = 256  # columns, at most, from which the others are inferred
CAUGHT_UP = 0.7  # share of the weight of the span before it, from which a span is no longer kept apart
SPANS = 3  # at most, since each has 9p² numbers


@dataclass
class Span:
    """The moments since some sensors joined. Those of any that joined later are inferred."""

    moments: RunningCovariance
    covered: Mask  # the sensors that were there from its start
    hosts: Mask  # those that the ones which joined then may be related to


@dataclass
class Moments:
    """The columns are those of `summed_columns`."""

    spans: list[Span] = field(default_factory=list)  # oldest first; each covers more than the one before

    @property
    def established(self) -> Mask | bool:
        """The sensors that have been there for about as long as any."""
        return self.spans[0].covered if self.spans else False

    def whole(self, sensors: int) -> RunningCovariance:
        """The moments over the longest span."""
        return (
            self.spans[0].moments
            if self.spans
            else RunningCovariance.empty(SUMMED * (sensors + 1), np.float32)
        )

    def add(self, block: RunningCovariance, present: Mask, new: Mask, keep: Floats) -> bool:
        """Take in a block, and overwrite it. The past of those `present` sensors that are `new` is dropped.

        Older weight is multiplied by the `keep` of a span's own sensors. Says whether the block was of use.
        """
        spans, known = self.spans, present & ~new
        for span in spans:
            span.covered &= ~new
        self._prune()
        absent = ~present & (spans[-1].covered if spans else False)
        # A late sensor's moments in the oldest span are themselves inferred, so nothing rests on them.
        given = summed_columns(known & self.established, clock=True)
        if absent.any() and not infer(spans[0].moments, block, summed_columns(absent), given):
            return False
        unseen = summed_columns(~present & ~absent)
        block.mean[unseen] = block.covariance[unseen] = block.covariance[:, unseen] = 0

        for k, span in enumerate(spans):
            own = span.covered & ~spans[k - 1].covered if k else span.covered
            if (known & own if k else known).any():
                span.moments.merge(block.count, block.mean, block.covariance, keep=float(keep[own].max()))
        if new.any():
            spans.append(
                Span(replace(block, covariance=block.covariance.copy()), present | absent, np.ones_like(new))
            )
        hosts = np.zeros_like(new)
        for older, younger in reversed(list(pairwise(spans))):
            hosts |= younger.hosts
            late = summed_columns(spans[-1].covered & ~older.covered)
            infer(
                younger.moments,
                older.moments,
                late,
                summed_columns(older.covered & hosts, clock=True),
                doubt=1,
            )
        self._fold()
        for span in spans:
            mirror(span.moments.covariance)
        return True

    def adopt(self, recent: RunningCovariance, late: Mask, hosts: Mask) -> None:
        """Begin a span with `late` sensors that follow their `hosts` as they do in the `recent` moments."""
        for span in self.spans:
            infer(recent, span.moments, summed_columns(late), summed_columns(hosts, clock=True))
            mirror(span.moments.covariance)
        last = deepcopy(self.spans[-1])
        self.spans.append(Span(replace(last.moments, weight=recent.weight), last.covered | late, hosts))
        self._fold()

    def _fold(self) -> None:
        """Give up the spans that have caught up and, if there are too many, those that nearly have."""
        spans = self.spans
        while shares := [younger.moments.count / older.moments.count for older, younger in pairwise(spans)]:
            if max(shares) < CAUGHT_UP and len(spans) <= SPANS:
                break
            k = shares.index(max(shares))
            folded = spans.pop(k + 1)
            spans[k].covered, spans[k].hosts = folded.covered, spans[k].hosts | folded.hosts

    def _prune(self) -> None:
        """Drop the spans whose own sensors have all left."""
        sizes = pairwise([0, *(span.covered.sum() for span in self.spans)])
        self.spans[:] = [
            span for span, (before, size) in zip(self.spans, sizes, strict=True) if size > before
        ]

    def regroup(self, source: Indices, columns: Indices) -> None:
        for span in self.spans:
            span.covered, span.hosts = (
                regrouped(span.covered, source, [0]),
                regrouped(span.hosts, source, [0], True),
            )
            span.moments.mean = regrouped(span.moments.mean, columns, [0])
            span.moments.covariance = regrouped(span.moments.covariance, columns, [0, 1])
        self._prune()


def infer(
    source: RunningCovariance, target: RunningCovariance, unknown: Mask, known: Mask, doubt: float = 0
) -> bool:
    """Give `target` the moments of `unknown` columns, had they followed the `known` ones as in `source`.

    This is the E step of EM. `doubt` shrinks the slope on a column that ranges further in the target than it
    did in the source. Says whether the result was sane, and so was written.
    """
    covariance, wanted = source.covariance, np.flatnonzero(unknown)
    chunks = [slice(start, start + CHUNK) for start in range(0, len(wanted), CHUNK)]
    spread = np.sqrt(covariance.diagonal().clip(0))
    scales = 1 / np.where(spread > 0, spread, np.inf).astype(float)
    ties = [(abs(covariance[wanted[c]]) * scales[wanted[c], None]).max(0) for c in chunks]
    given = np.flatnonzero(known & (spread > 0))
    given = given[np.argsort(-np.max(ties, 0)[given] / spread[given], kind="stable")[:GIVEN]]

    scale, shift = 1 / spread[given, None].astype(float), (target.mean - source.mean)[given]
    reach = (target.covariance.diagonal()[given] + shift**2) * scale[:, 0] ** 2
    ridge = np.diag(1e-4 + (len(given) / source.count) ** 2 / 10 + doubt * reach / source.count)
    among, cross = covariance[np.ix_(given, given)], covariance[np.ix_(given, wanted)]
    slopes = np.linalg.solve(among * scale * scale.T + ridge, cross * scale) * scale
    # With any other column, they share only what the known ones explain.
    kept = known | unknown
    moved = target.covariance[given].astype(float) - covariance[given] * kept
    moved[:, wanted] = moved[:, given] @ slopes
    if not max((abs(moved).max(1) @ abs(slopes)).max(), ((shift @ slopes) ** 2).max()) < SANE:
        return False
    target.mean[wanted] = source.mean[wanted] + shift @ slopes
    for chunk in chunks:
        rows = covariance[wanted[chunk]] * kept + slopes[:, chunk].T @ moved
        target.covariance[wanted[chunk]], target.covariance[:, wanted[chunk]] = rows, rows.T
    return True
