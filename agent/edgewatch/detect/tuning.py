"""The detector's tuned numbers. docs/method.md has the formulas that they enter."""

from __future__ import annotations

from dataclasses import dataclass

DAY = 86400.0  # seconds
MONTH = 30 * DAY

# These set the shapes of saved arrays, so they cannot be passed in.
PREDICTORS = 8  # of one regression: a fault then disturbs few neighbours, and a sample costs O(p)
KNOTS = 6  # local regressions of one sensor, across its range
BATCH = 16  # samples that are summed at once

# These bound the cost of a large site.
LARGEST = 100  # sensors of one machine; a site with no more than these is one section
FILL = 50  # sensors up to which a section takes in machines that are not related
QUOTA = 512  # sensors whose sections are brought up to date at once, which bounds the pause

# Check: {span in samples: threshold}. A threshold is in deviations of the healthy average over that span.
THRESHOLDS = {
    "level": {4: 6.5, 16: 8.0, 64: 5.0, 256: 4.5},
    "misfit": {32: 9.0, 256: 6.5},
    "noise": {4: 7.5, 16: 9.0, 64: 8.5},
    "activity": {48: 4.2, 160: 4.2},
    "shift": {1: 4.8},
    "stuck": {1: 6.5},
    "implausible": {1: 4.0},
    "pairs": {1: 3.0},
    "crossed": {1: 0.25},
}


@dataclass(frozen=True)
class Tuning:
    """A scale is the mean absolute error of a sensor's expected value, in the present conditions."""

    # Cleaning
    implausible: float = 10.0  # times a sensor's largest size so far: a larger value is a code
    spike: float = 5.0  # standard deviations of a step that is dropped if the next one undoes it
    outlier: float = 6.0  # standard deviations for which one value can count in the site's moments
    wrap: float = 45.0  # degrees; a step across north that is no longer than this shows an angle
    lag: float = 8.0  # samples in the average that stands for a delayed effect

    # The baseline
    block: int = 128  # samples that wait together before they train, so that a fault found sooner never does
    memory: float = 32.0  # blocks, spent at a knot, over which that knot forgets
    site_memory: float = 180 * DAY  # over which the site's moments forget
    gain: float = 0.02  # share of the unexplained variance that a predictor must explain
    incumbent: float = 1.3  # times its gain, for a present predictor: a change costs local detail
    stranger: float = (
        0.05  # and for one in another machine, which is mostly a chance likeness of slow sensors
    )
    ridge: float = 2e-4  # share of variance beyond which no relation is trusted, so twins stay solvable
    slow_ridge: float = 0.03  # more, divided by a predictor's independent samples
    prior: float = 50.0  # samples of the sensor's overall regression in each local one
    reach: float = 2.5  # standard deviations to the outermost knots
    leverage: float = 100.0  # the scale grows by √(1 + this × leverage) in conditions seldom seen
    robust: float = 4.0  # scales of error from which a sample trains with less weight
    least_scale: float = 0.2  # share of a sensor's mean scale; it keeps a machine at rest from being exact
    habit: float = 10 * DAY  # over which the errors of each time of day are averaged
    least_habit: float = 0.7  # factor by which a quiet time of day can narrow a scale
    extrapolation: float = 0.2  # times the squared distance beyond the knots, both in standard deviations

    # Calibration
    tail: float = 0.75  # the power of the kurtosis in a limit
    record: float = 2.3  # times the second-highest healthy average, beyond which the kurtosis adds nothing
    straying: float = 2.5  # on slow limits: 1 + this × (the healthy wander in standard deviations)²
    slight: float = 2.5  # limits, within which an incident that passes by itself counts as a relapse
    youth: float = 6.0  # a history of n samples widens its limit by √(1 + this × (span + 32) / n)
    run: float = 5000.0  # samples between false alerts that the thresholds are set for
    sensors: float = 40.0  # the most that they are set for; among fewer, events matter more than chance
    chances_power: float = 0.1  # on the limits, of the factor by which either is exceeded
    steady_kurtosis: float = 6.0  # of its briefest averages, below which a sensor seldom surprises,
    steady_wander: float = 0.4  # unless its slowest one wanders by more scales than this
    steady_risk: float = 0.1  # sensors that such a one counts for, on a site of more than one section
    one_block: float = 1.0  # share by which one block can raise the fourth powers in a long history
    knee: float = 5.0  # scales beyond which a residual counts by its logarithm
    widest: float = 8.5  # limit of a slow average of the level; a residual of 13 scales reaches it
    one_sample: float = 1.6  # limits that one sample can count for at span 4, so an alarm takes three
    relapse: float = 1.25  # on a sensor's limits, to the power n^1.5 after n incidents that passed
    most_relapse: float = 2.5  # at most, so that a real fault still shows

    # Changed correlations
    pair_shift: float = 0.37  # the change that the test is sharpest for, in standard deviations of the score
    head_start: float = 3.0  # nats for a forest's edge that weakens: those p are the likeliest of p² pairs
    second_pair: float = 7.0  # nats, at most, that the second-best pair adds: a fault seldom changes only one
    edge: float = 7.0  # nats that a changed edge must add to the likelihood
    folk_step: float = 0.08  # FOLk-DGM's, in nats per unit of gradient; it follows within about 140 samples
    folk_memory: float = 1000.0  # samples over which it forgets
    nomination: float = 0.06  # its difference in a pair's weights, from which the pair is tested
    smallest_change: float = 0.3  # κ: a change of two thirds of this partial correlation is worth reporting

    # Crossed sensors
    leap: float = 3.0  # standard deviations of both steps
    crossing: float = 8.0  # nats for two leaps being one exchange, that are worth an alarm
    trial: int = 24  # samples for which the two must then fit better exchanged
    alike: float = 3.0  # factor by which two sensors of a kind may differ in spread

    # Incidents
    likelihood: float = 0.12  # weight of the latest samples in the blame, beside the log of the scores left
    own_evidence: float = 0.5  # weight of the evidence that no neighbour can cause
    tie: float = 0.25  # difference in blame within which two sensors cannot be told apart
    calm: float = 0.65  # the score below which a blamed sensor looks healthy again
    witness: float = 0.4  # the exposure from which a sample can show that a fault is still there
    patience: float = 0.2  # share of its age for which an incident must be calm: a fault may come and go
    longest_calm: float = 64.0  # samples of it at most, and half as many at least, weighted by their exposure
    brief: float = 32.0  # samples of a fault, within which other conditions still count as evidence
    lull: float = 1.5  # times the longest pause of a fault, for which its incident stays open
    return_time: float = 2 * DAY  # that at most; a fault that is back within it is expected back again
    quarantine: int = 384  # samples before a blamed sensor's neighbours train again, and it gets a stand-in
    settled: int = 1152  # samples after which edges are final, and a steady fault explains no new alarm
    harmless_size: float = 1.2  # times the averages of a dismissed incident, that stay quiet
    harmless_length: float = 2.0  # and times its length

    # Wear
    reference_age: float = 28 * DAY  # of a sensor, when its reference is taken
    wear_span: float = 10 * DAY  # over which the departure from it is averaged
    wear: float = 1.75  # scales of departure that are an alarm,
    wear_doubt: float = 1.9  # times exp(this × (the healthy wander + the unexplained share of its spread))
    least_wear: float = 0.13  # standard deviations of departure, below which it counts in proportion

    thresholds: tuple[float, ...] = tuple(k for spans in THRESHOLDS.values() for k in spans.values())


TUNING = Tuning()
