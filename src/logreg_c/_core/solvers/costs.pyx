"""The cost model behind "auto". It counts work, never time, so that results repeat.

A model of the curvature over `size` variables is a diagonal, a matrix for each class, or one
coupled matrix. Each saves passes over X, and costs more to build than the one before.
"""

from libc.math cimport INFINITY, sqrt

from logreg_c._core.cholesky cimport factorisation_work
from logreg_c._core.hessian cimport gram_work

cdef double PASSES_SAVED = 25  # what a matrix can be expected to save, before any step is seen
cdef double LARGEST_MATRIX = 5000  # variables: 200 MB for each copy


# The Gram matrices that a model is made from.
cdef struct Parts:
    double count, size
    double row_work  # of one row, in all of them


cdef Parts parts_of(Objective objective, Level level, double size) noexcept nogil:
    cdef double n_scores = objective.n_scores
    cdef Parts parts = Parts(n_scores, size / n_scores, 0)
    if level == COUPLED and n_scores > 1:  # each pair of classes, which must be drawn
        parts = Parts(
            n_scores * (n_scores - 1) / 2, min(objective.n_features + 1, 1.5 * parts.size),
            20 + 6 * n_scores,
        )
    parts.row_work += gram_work(objective, parts.size, 1) - gram_work(objective, parts.size, 0)
    parts.row_work *= parts.count
    return parts


cdef double exact_growth(Objective objective) noexcept nogil:
    """For Newton's method by name. Of hundreds of pairs of classes, it too must take a sample."""
    return INFINITY if objective.n_scores <= 16 else 6


cdef double sampled_rows(
    Objective objective, Level level, double size, Sampling sampling
) noexcept nogil:
    """For each matrix: a few for each variable, or as many as cost about a pass."""
    cdef Parts parts = parts_of(objective, level, size)
    cdef double each = size / parts.count, least = max(3 * each, 500)
    cdef double budget = (3 if sampling.rare_columns else 0.7) * objective.pass_work
    if level == COUPLED:
        least = max((8 if objective.n_scores == 1 else 16) * each, 500. / objective.n_scores)
        budget = max(budget, factorisation_work(size), 1e5)
    if not sampling.rare_columns:  # more rows would sharpen the matrix by about 3%
        budget = min(budget, 1200 * each * parts.row_work)
    return max(least, budget / parts.row_work) * sampling.growth


cdef double hessian_rows(
    Objective objective, Level level, double size, Sampling sampling
) noexcept nogil:
    cdef double n_rows = sampled_rows(objective, level, size, sampling)
    return n_rows if n_rows < objective.rows.n_weighted / 2 else objective.rows.n_weighted


cdef double build_work(
    Objective objective, Level level, double size, Sampling sampling
) noexcept nogil:
    """Infinite where the matrices would be too large."""
    if level == DIAGONAL:
        return 2 * objective.pass_work
    cdef Parts parts = parts_of(objective, level, size)
    cdef double factors = objective.n_scores if level == BLOCKS else 1, order = size / factors
    cdef double values = parts.count * (parts.size + 4) * (parts.size + 16)
    if objective.rows.design.is_sparse and size < objective.size:  # where each feature goes
        values += parts.count * objective.n_features / 2
    if max(factors * order * order, values / 2) > LARGEST_MATRIX ** 2:
        return INFINITY
    return (
        parts.row_work * hessian_rows(objective, level, size, sampling) + 2 * values
        + factors * (factorisation_work(order) + (parts.count > factors) * 3 * order * order)
        + 8. * objective.width * objective.rows.n_rows / objective.rows.stride
        # On a cluster it takes a round of its own, and the matrices travel.
        + objective.rows.remote * (objective.pass_work / 2 + 200 * values)
    )


cdef double coupled_size(Objective objective, double wanted) noexcept nogil:
    """Where most variables are wanted, whole rows of X are quicker to read."""
    return objective.size if wanted > 0.7 * objective.size else wanted


cdef double proximal_work(Objective objective, double size, Sampling sampling) noexcept nogil:
    """A build for proximal Newton, whose every step also takes a few factorisations."""
    return build_work(objective, COUPLED, size, sampling) + 4 * factorisation_work(size)


cdef double block_rows(Objective objective, double size, Sampling sampling) noexcept nogil:
    """Short of all rows even for small data, so that each class skips those it finds easy."""
    if sampling.growth == INFINITY:
        return objective.rows.n_weighted
    cdef double n_rows = 3 * sampled_rows(objective, BLOCKS, size, sampling)
    return min(n_rows, objective.rows.n_weighted - 1)


cdef double block_step_work(Objective objective, double size) noexcept nogil:
    cdef double order = size / objective.n_scores
    return objective.pass_work + 2 * (objective.n_scores + 1) * factorisation_work(order)


cdef double block_newton_work(Objective objective, Lessons lessons) noexcept nogil:
    """About a quarter of a run, as two builds are for proximal Newton.

    Runs are longer where the classes are nearly separated, and little curvature is left.
    """
    if (
        objective.n_scores == 1 or lessons.huge_values
        or objective.size <= lessons.blocks_outgrown_at
    ):
        return INFINITY
    cdef double curvature = 1e-300, size = objective.size
    cdef Py_ssize_t k
    for k in range(objective.n_scores):
        curvature += objective.curvature_totals.data[k]
    return min(max(sqrt(0.5 / curvature), 1), 5) * (
        0.75 * build_work(objective, BLOCKS, size, Sampling(2, False))
        + 6 * block_step_work(objective, size)
    )


cdef bint is_worth_a_change(double work, double spent, double to_come) noexcept nogil:
    """For a stronger model that costs `work`. A slow start may not last, so it must be seen out."""
    return spent > work / 3 and min(to_come, 10 * spent) > 3 * work


cdef bint is_affordable(Objective objective, double work) noexcept nogil:
    return work <= PASSES_SAVED * (objective.pass_work + 40_000)


cdef bint pays_at_once(Objective objective, double work) noexcept nogil:
    """Whether to start a smooth fit with a matrix, rather than wait for a diagonal to prove slow.

    Sparse columns are seldom much correlated: least of all in long rows, as text has.
    """
    if objective.rows.design.is_sparse and not objective.rows.remote and work > 2e5:
        work *= 4 if objective.rows.design.n_entries < 20. * objective.rows.n_rows else 12
    return is_affordable(objective, work)


cdef bint has_cheap_columns(Objective objective) noexcept nogil:
    """Whether coordinate descent can run on the columns themselves."""
    return (
        objective.rows.design.is_sparse and not objective.rows.remote
        and objective.rows.stride == 1 and objective.rows.n_rows < 2. ** 31
    )


cdef bint prefers_single(
    Objective objective, Level level, double size, double n_rows
) noexcept nogil:
    """Whether a Gram matrix is large enough to gain by float32."""
    cdef Parts parts = parts_of(objective, level, size)
    return parts.size > 16 and parts.row_work * n_rows > 5e5
