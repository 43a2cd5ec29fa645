"""Finds how far to go along a step: far enough to lower the objective and to meet its curvature."""

from libc.math cimport INFINITY, copysign, isfinite, sqrt

from logreg_c._core.penalty cimport Terms, bounded, l1_change, l1_of
from logreg_c._core.threads cimport dot, interrupted, over_range

cdef double ROUNDING = 1e-13  # of the objective
cdef double FLAT = 1e-24  # a slope under this share of the objective is rounding


cdef struct Line:
    Terms terms
    const double *theta
    const double *step
    const double *gradient
    double *trial
    double length
    bint smooth, stops_at_kinks


cdef void place_trial(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    cdef Line line = (<Line *>context)[0]
    cdef Py_ssize_t j
    for j in range(start, stop):
        line.trial[j] = line.theta[j] + line.length * line.step[j]
    for j in range(start, stop if line.stops_at_kinks and line.terms.l1 else start):
        if line.trial[j] * copysign(1, line.theta[j]) < 0 and line.theta[j] != 0:
            line.trial[j] = 0 if l1_of(&line.terms, j) else line.trial[j]
    for j in range(start, stop if line.terms.lower else start):
        line.trial[j] = bounded(&line.terms, j, line.trial[j])


cdef void add_slopes(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Line line = (<Line *>context)[0]
    cdef Py_ssize_t j
    cdef double slope = 0
    for j in range(start, stop):
        slope += line.gradient[j] * (line.trial[j] - line.theta[j]) + l1_change(
            &line.terms, j, line.theta[j], line.trial[j]
        )
    sums[0] = slope


cdef double slope_by(Line *line, const double[::1] gradient) noexcept nogil:
    """The slope from theta to the trial, by this gradient and the exact L1 term."""
    line.gradient = &gradient[0]
    if line.smooth:
        return dot(line.gradient, line.step, gradient.shape[0])
    return over_range(add_slopes, line, gradient.shape[0], 5).of[0] / line.length


cdef struct End:
    double length, rise, slope


cdef double between(End near, End far, double noise, int run) noexcept nogil:
    """The likely minimum between a length that is too short and one that is too long."""
    cdef double span = far.length - near.length
    if not isfinite(far.rise + far.slope):
        return sqrt(near.length * far.length) if near.length else 1e-6 * far.length
    cdef double share = near.slope / (near.slope - far.slope)
    # The tangents cross halfway along a parabola, but at the very corner where one row's huge
    # value makes a wall.
    cdef double corner = (far.slope - (far.rise - near.rise) / span) / (far.slope - near.slope)
    if far.slope * span > 100 * noise and not 0.3 < corner < 0.7:
        share = corner
    # A `run` of trials on one side, positive if too long, shows that neither shape fits.
    return near.length + span * min(max(share, 0.3 if run < -1 else 1e-4), 0.4 if run > 1 else 0.99)


cdef int search_line(
    Objective objective, Penalty penalty, OneHotGroups groups, Point point, const double[::1] step,
    Point trial, Search *search
) except -1 nogil:
    """Leaves the result in `trial`. `groups` may be None."""
    cdef Line line = Line(
        penalty.terms, &point.theta[0], &step[0], NULL, &trial.theta[0],
        min(search.first, search.longest), penalty.is_smooth(), search.stops_at_kinks,
    )
    cdef double noise = ROUNDING * point.value, flat = FLAT * point.value, slope
    cdef End here, near = End(0, 0, 0), far = End(INFINITY, 0, 0)
    cdef bint lower
    cdef int run = 0
    search.length, search.shortened = 0, False
    search.evaluations = search.probability_change = search.margin_change = 0
    for attempt in range(60):
        if attempt >= 30 and near.length:
            line.length = near.length
        over_range(place_trial, &line, step.shape[0], 3)
        if search.balances:
            if groups is not None:
                groups.balance(line.trial)
            penalty.balance_classes(line.trial)
        slope = slope_by(&line, point.gradient)
        if not slope * line.length < 1e-4 * noise:  # kinks bent the step uphill
            line.length, search.shortened = (near.length + line.length) / 2, True
            continue
        if interrupted():
            return -1
        trial.evaluate(objective, penalty)
        search.evaluations += 1
        search.probability_change += objective.probability_change
        search.margin_change += objective.margin_change
        here = End(line.length, trial.value - point.value, slope_by(&line, trial.gradient))
        # By convexity, a slope that is still downhill proves a decrease that rounding may hide.
        lower = isfinite(here.rise + here.slope) and (
            here.rise <= 1e-4 * slope * line.length or here.slope <= 0
            or (here.rise <= noise and here.slope <= max(-slope, flat))
        )
        if not lower:
            far, search.shortened, run = here, True, max(run, 0) + 1
            if near.length == 0:
                near.slope = slope
        elif (
            here.slope < 0.9 * slope < -flat and line.length < search.longest and attempt < 30
            and -slope * far.length > noise
        ):
            near, run = here, min(run, 0) - 1
        else:
            search.length = line.length
            return 0
        if far.length < INFINITY:
            line.length = between(near, far, noise, run)
        else:
            line.length = min(
                line.length * slope / min(slope - here.slope, slope / 100), search.longest
            )
    return 0
