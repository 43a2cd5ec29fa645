"""Where a fit starts: the centre of the columns, the model without features, a fit to a sample."""

from libc.math cimport NAN, fabs, isfinite, log

from logreg_c._core.memory cimport zeros
from logreg_c._core.penalty cimport bounded, l2_of
from logreg_c._core.solvers.choice cimport Minimiser
from logreg_c._core.solvers.monitor cimport Monitor
from logreg_c._core.solvers.progress cimport Goal
from logreg_c._core.threads cimport dot

cdef double FEW_ROWS = 20  # of a sample, in which a column is away from its centre


cdef inline double middle(double a, double b, double c) noexcept nogil:
    return max(min(a, b), min(max(a, b), c))


cdef inline double ninther(const double *x, Py_ssize_t step) noexcept nogil:
    return middle(
        middle(x[0], x[3 * step], x[6 * step]), middle(x[step], x[4 * step], x[7 * step]),
        middle(x[2 * step], x[5 * step], x[8 * step]),
    )


cdef Buffer robust_centre(Rows rows):
    """A typical value of each column, which outliers cannot move as they would a mean.

    Sparse columns are centred only where their offset dwarfs their spread.
    """
    cdef Buffer values = rows.typical_rows(9), centre = zeros(rows.n_features)
    cdef Py_ssize_t step = rows.n_features + 1, i, j
    cdef double deviations[9]
    cdef double spread
    for j in range(rows.n_features):
        centre.data[j] = ninther(values.data + j, step)
    for j in range(rows.n_features if rows.design.is_sparse else 0):
        if centre.data[j]:
            for i in range(9):
                deviations[i] = fabs(values.data[i * step + j] - centre.data[j])
            spread = ninther(deviations, 1)
            if fabs(centre.data[j]) < 30 * (spread or 1):
                centre.data[j] = 0
    return centre


cdef double set_null_model(Objective objective, Penalty penalty, double[::1] theta) noexcept:
    """The best intercepts alone. Returns the objective there, or NaN if that takes a pass."""
    cdef Rows rows = objective.rows
    cdef const double *totals = rows.census.data
    cdef Py_ssize_t j, k, first = objective.size - objective.n_scores
    cdef double entropy = 0, share
    cdef bint simple = not rows.has_offsets and penalty.terms.l2_factors[first] == 0
    theta[:] = 0
    for j in range(first if penalty.terms.lower else 0):
        theta[j] = bounded(&penalty.terms, j, 0)
        simple &= theta[j] == 0
    if not objective.constant or penalty.terms.l2_factors[first]:
        return log(rows.n_classes) if simple else NAN
    for k in range(rows.n_classes):
        share = totals[k] * objective.unit
        entropy -= share * log(share)
        if objective.n_scores > 1:
            theta[first + k] = log(share)
    if objective.n_scores == 1:
        theta[first] = log(totals[1]) - log(totals[0])
    for k in range(objective.n_scores):
        theta[first + k] -= totals[rows.n_classes + k] * objective.unit
    penalty.centre_classes(&theta[0])
    return entropy if simple else NAN


cdef Py_ssize_t sample_stride(Objective objective) noexcept:
    """One row in this many makes a useful sample; 0 if no sample is small enough to pay."""
    cdef Rows rows = objective.rows
    cdef double rarest = 1
    for k in range(rows.n_classes):
        rarest = min(rarest, rows.census.data[k] * objective.unit)
    cdef double variables = (rows.n_features + 1) / rarest
    # Twelve rows for each. A coarser start is still better than none.
    cdef double stride = max(
        rows.n_weighted / (12 * variables), min(rows.n_weighted / (5 * variables), 8)
    )
    if rows.design.is_sparse:  # most columns are in few of its rows
        stride = rows.n_weighted / (40 * variables)
    stride = min(stride, rows.n_weighted / 2000, 32)
    return <Py_ssize_t>stride if stride >= 4 else 0


cdef Objective survey_sample(
    Objective objective, Py_ssize_t stride, double[::1] extents, Lessons lessons
):
    """Find a sample's extents, and learn whether columns are rare. None if it has no weight."""
    cdef Rows rows = objective.rows.sample(stride)
    if not rows.total_weight > 0:
        return None
    cdef Objective sample = Objective(rows, objective.constant)
    with nogil:
        lessons.rare_columns = not sample.find_extents(&extents[0]) >= FEW_ROWS
    return sample


cdef int look_for_rare_columns(Objective objective, Lessons lessons) except -1:
    """For a fit that starts with no sample. Sparse or few rows are not worth a look."""
    cdef Py_ssize_t stride = <Py_ssize_t>(objective.rows.n_weighted / 1000)
    if stride >= 4 and not (objective.rows.design.is_sparse or objective.rows.remote):
        survey_sample(objective, stride, zeros(objective.n_features + 1), lessons)
    return 0


cdef int fit_sample(
    Objective objective, Penalty penalty, Point point, Py_ssize_t stride, Lessons lessons
) except -1:
    """Move theta near a sample's optimum."""
    cdef double[::1] extents = zeros(objective.n_features + 1)
    cdef Objective sample = survey_sample(objective, stride, extents, lessons)
    if sample is None or not isfinite(dot(&extents[0], &extents[0], extents.shape[0])):
        return 0
    cdef Buffer ridge = zeros(sample.size)
    cdef Py_ssize_t j
    # A faint ridge, in each column's own units, keeps a rare column from separating the sample.
    for j in range(sample.size):
        ridge.data[j] = 0.1 * extents[j // sample.n_scores] ** 2 / sample.rows.n_weighted
        ridge.data[j] += l2_of(&penalty.terms, j)
    cdef Penalty damped = Penalty(
        sample.n_scores, penalty.l1_factors, ridge, penalty.lower, penalty.upper
    )
    damped.terms.l1, damped.terms.l2 = penalty.terms.l1, 1
    # The sample's own error is about size / rows, so more accuracy would be wasted.
    cdef Goal goal = Goal(0.5 * sample.size / sample.rows.n_weighted, 1, 1e300, True, 0)
    cdef Minimiser minimiser = Minimiser(sample, damped, "auto", lessons)
    return minimiser.minimise(point, False, goal, Monitor(30))
