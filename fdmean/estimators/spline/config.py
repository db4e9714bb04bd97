"""Every kernel length, prior parameter and threshold of the spline model, with its reason.

docs/method.md gives the equations. Values of y are standardized, or on the link scale, and lengths
are fractions of the time range. Numerical tolerances and limits on work stand beside their code.
"""

from typing import Literal, NamedTuple


class CurveKernel(NamedTuple):
    """A stationary kernel of a mean curve."""

    shape: Literal["gaussian", "exponential", "independent"]
    time_scale: Literal["elapsed", "mixed"]  # The mixed scale is half time and half visit number.
    length: float
    roughness: float  # For a Gaussian kernel, about log(0.8 / length). It sets the prior weight.


# Kernels

# The Gaussian lengths cover a trend to a narrow peak in even ratios. They alternate between the
# time scales, so that the rows can show on which scale the curve is smooth.
CURVE_KERNELS = {
    "trend": CurveKernel("gaussian", "elapsed", 0.8, 0.0),
    "long waves": CurveKernel("gaussian", "elapsed", 0.2, 1.4),
    "medium waves": CurveKernel("gaussian", "mixed", 0.12, 1.9),
    "short waves": CurveKernel("gaussian", "elapsed", 0.06, 2.6),
    "peaks": CurveKernel("gaussian", "mixed", 0.03, 3.3),
    "rough path": CurveKernel("exponential", "mixed", 0.3, 3.0),
    "visit effects": CurveKernel("independent", "mixed", 0.0, 4.0),
}
SUBJECT_SMOOTH_LENGTH = 0.25  # Of a subject's Gaussian kernel: about two random-effect intervals.
SUBJECT_ROUGH_LENGTH = 1 / 6  # Of its exponential kernel: about one interval.
SUBJECT_ONSET_LENGTH = 0.1  # Over which a variance that is high at the start fades.
NOISE_TREND_LENGTH = 2.0  # The log noise variance is close to a random walk over the range.
DRIFT_LENGTH = 0.1  # For which a target keeps to one source: about one epidemic wave.
DEPARTURE_LENGTH = 0.1  # From the target's nearest row, beyond which no row tests the sources.
BUMP_LENGTH = 0.05  # Of a local bump on a borrowed curve. A wider one is left to the kernels.
WORKING_MEAN_LENGTH = 0.3  # Of the Matern kernel of the mean that gives the first residuals.
WORKING_MEAN_VISIT_WEIGHT = 0.02  # Its visit effects, without which shocks would count as noise.

# The prior of a curve's log kernel weights

LEVEL_PRIOR_VARIANCE = 100.0  # In effect, each group's level is free.
TREND_LOG_WEIGHT = -1.0  # A trend has about a third of the variance.
ROUGHNESS_SLOPE = 1.1  # The fall in mean log weight per unit of roughness.
ROUGHNESS_SLOPE_SD = 1.0  # Its uncertainty, which plays the part of an unknown smoothness.
LOG_SCALE_SD = 3.0  # Of a factor on all the weights: a curve can be flat or dominate the noise.
LOG_WEIGHT_SD = 1.5  # Of each weight by itself.
SUBJECT_SHAPE_WEIGHT = 0.15  # Of the subjects' covariance as a kernel: groups differ as they do.

# The sources

SOURCE_LOG_SCALE_SD = 1.5  # Between sources' deviations, before it is estimated from them.
SOURCE_LOG_WEIGHT_SD = 0.4  # Between sources, for one kernel.
SOURCE_VARIANCE_LOG_SD = 0.5  # Between the variances of sources' subjects, before it is estimated.
SPREAD_PRIOR_COUNT = 2.0  # The number of sources that each of those two initial spreads is worth.
MAX_UNIT_RATIO = 30.0  # A group whose SD differs more from the others' is taken as in other units.
REFERENCE_WITHIN_VARIANCE = 0.3  # Of a row about its subject's level, if no source has rows.

# A target's deviation from the sources. With H sources, its novelty is 2 / (2 + H): the weight of
# the priors below against what the sources themselves show.

NOVELTY_PRIOR_COUNT = 2.0
DEVIATION_LOG_SHIFT = -3.0  # Sources are chosen for their likeness, so the deviation is small.
DEVIATION_LOG_WEIGHT_SD = 2.0  # Of each of its weights by itself. They also share LOG_SCALE_SD.
# The weights of kernels that sources' own deviations lack. Each is multiplied by novelty squared.
DEVIATION_WEIGHTS = {
    "amplitude": 0.12,  # With one source, the size of the curve may differ by about a quarter,
    "small lag": 4e-4,  # and its timing by about 1% of the range, too little for rows to show.
    "source differences": 6.0,  # The target differs as the sources differ from each other,
    "drift": 6.0,  # or does so for a time.
}
TARGET_VARIANCE_LOG_SD = 1.5  # Of its subjects' variance about the sources'.
DEPARTURE_PROBABILITY = 0.1  # That it leaves the sources where it has no rows. Widens the band.
# The same everywhere, for a reference without errors. Above 1 / 1.96**2, so that a 95% band
# reaches the curve that borrows nothing.
MISSING_SE_DEPARTURE_PROBABILITY = 0.3

# Candidate priors, and their odds against the plain one

FEATURE_ODDS = 0.25  # Of a spike, of an episode, of a step and of a bump.
FEATURE_SD = 1.5  # Of its height: a good part of the curve's range.
MIN_SPIKE_ROWS = 5  # On fewer rows, a spike or a change of noise is an outlier.
EPISODE_DECAY = 0.5  # What remains at each next visit. A slower episode is nearly a step.
LARGE_LAG_ODDS = 0.05  # That the sources run clearly earlier or later.
LAG_SCALE = 0.03  # Of the Cauchy prior on that lag.
MAX_LAG = 1 / 6  # Further off, a source is another curve.
RESCALING_ODDS = 0.1  # That the sources have the target's shape at quite another size,
MIN_RESCALING_RATIO = 1.5  # which is one that the amplitude kernel does not reach.

# The subjects

SUBJECT_LEVEL_FRACTION = 0.2  # The prior median share of the variance of the level and the noise,
SUBJECT_KERNEL_FRACTION = 0.03  # and of each other kernel.
SUBJECT_LOG_WEIGHT_SD = 3.0  # Vague, so that a dozen subjects outweigh it.
NOISE_LOG_SD = 4.0  # Vaguer, because precise instruments leave almost no noise.
NOISE_TREND_SD = 0.6  # Of the log noise variance over time.
NOISE_Z_THRESHOLD = 3.0  # Beyond it, a visit's variance gets an effect of its own on the noise.
STRUCTURED_COVARIANCE_PRIOR_COUNT = 30.0  # Subjects that the sum of kernels is worth.
DETAIL_Z_THRESHOLD = 3.0  # From which a target keeps that covariance, which would else be noise.
SOURCE_STRUCTURE_PRIOR_COUNT = 8.0  # The same for sources, whose detail is what they can lend.
POOLED_COVARIANCE_PRIOR_COUNT = 100.0  # Subjects that compared groups' pooled shape is worth.
MIN_SAMPLING_VARIANCE_FRACTION = 0.1  # Of a trial's variance, however a subject's visits agree.
INFORMATIVE_Z_THRESHOLD = 2.5  # From which visit counts or dropout are taken to depend on y.
PAIR_COMPONENT_COUNT = 3  # Curves that a pair may share: about a level, a slope and a bend.
MIN_PAIRS = 8  # From which their correlation is known well enough to weight by it.

# The basis

KNOT_INTERVAL_COUNT = 48  # Over the targets' range: enough for about a dozen waves.
KNOT_MARGIN = 0.15  # Knots stay dense this far past that range.
INTERVALS_PER_VISIT = 4  # On a short schedule. With fewer, a curve overshoots after a sharp turn.
MAX_VISITS_PER_INTERVAL = 1.35  # Up to which it costs little more to put a knot at every visit.
WIDE_GAP_RATIO = 3.0  # A gap beside one that is so much wider needs one more knot.
RANDOM_INTERVAL_COUNT = 7  # Of a subject's own curve. Sparse rows cannot resolve more.
LACK_OF_FIT_LEVEL = 1e-3  # Of the test for more knots. A false alarm costs only time.
MISSED_DETAIL_FRACTION = 0.25  # Of the targets' sampling variance, below which detail is ignored.
REPLICATE_GAP_THRESHOLD = 0.503  # Knot intervals over a subject's visits. No schedule ties it.

# Sources without rows

REFERENCE_Z_THRESHOLD = 5.0  # Standard errors by which a mean must leave the family's range.
REFERENCE_MAX_NOISE_FRACTION = 0.25  # Of the SD of a table without errors, which keeps its shape.
REFERENCE_BETWEEN_FRACTION = (
    0.75  # Of a row's variance that is its subject's; of that, its level's.
)
REFERENCE_CORRELATION_RANGES = (1 / 3, 1 / 12)  # Of its errors: as subjects', and as a smoother's.

# What may be saved about the sources

MIN_MEAN_SUBJECTS = 2.5  # In a time interval, effectively. Three unequal series count as under 3.
MIN_COVARIANCE_SUBJECTS = 8  # The covariance of fewer subjects shows their curves.
MAX_SUBJECT_INFLUENCE = 1 / 3  # One subject's share of the saved variance along its own curve.

# The band

MODEL_PRIOR_COUNT = 15.0  # Subjects that the modelled variance is worth against the sandwich.
DROPOUT_BIAS_FRACTION = 1 / 6  # Relative error of a linear forecast of dropouts' events or amounts.
MIN_BOUND_LEVERAGE = 0.4  # Of visits without events on their own estimate, for a limit of 0.
BOUND_SIGNIFICANCE_LEVEL = 0.05  # Or of their difference from the adjacent ones, over all visits.
UNDERSMOOTHING_FACTOR = 5.0  # On a difference's prior variance, so that its band can ignore bias.
FEATURE_PROBABILITY_THRESHOLD = 0.9  # From which a feature in a difference is fitted as one.
PILOT_ERROR_FRACTION = 1 / 3  # Of a pilot study's error that a plan takes as real roughness.
