"""The cost model behind "auto". It counts work, never time, so that results repeat.

A model of the curvature over `size` variables is a diagonal, a matrix for each class, or one
coupled matrix. Each saves passes over X, and costs more to build than the one before.
"""

from libc.math cimport INFINITY

from logreg_c._core.cholesky cimport factorisation_work
from logreg_c._core.hessian cimport gram_work

cdef double PASSES_SAVED = 25  # what a matrix can be expected to save, before any step is seen
cdef double LARGEST_MATRIX = 5000  # variables: 200 MB for each copy


cdef double hessian_rows(
    Objective objective, Level level, double size, Sampling sampling
) noexcept nogil:
    """A few rows for each variable, or as many as cost about a pass."""
    cdef double matrices = objective.n_scores if level == BLOCKS else 1, each = size / matrices
    cdef double row_work = gram_work(objective, each, 1) - gram_work(objective, each, 0)
    row_work *= matrices
    cdef double budget = (3 if sampling.rare_columns else 0.7) * objective.pass_work
    if not sampling.rare_columns:  # more rows would sharpen the matrix by about 2%
        budget = min(budget, 2000 * each * row_work)
    cdef double n_rows = max((3 if level == BLOCKS else 8) * each, 500, budget / row_work)
    n_rows *= sampling.growth
    return n_rows if n_rows < objective.rows.n_weighted / 2 else objective.rows.n_weighted


cdef double build_work(
    Objective objective, Level level, double size, Sampling sampling
) noexcept nogil:
    """Infinite where the matrices would be too large."""
    if level == DIAGONAL:
        return 2 * objective.pass_work
    cdef double matrices = objective.n_scores if level == BLOCKS else 1, each = size / matrices
    if matrices * each * each > LARGEST_MATRIX ** 2:
        return INFINITY
    cdef double n_rows = hessian_rows(objective, level, size, sampling)
    return (
        matrices * (gram_work(objective, each, n_rows) + factorisation_work(each))
        + 8. * objective.width * objective.rows.n_rows / objective.rows.stride
        # On a cluster it takes a round of its own, and the matrices travel.
        + objective.rows.remote * (objective.pass_work / 2 + 200 * matrices * each * each)
    )


cdef double proximal_work(Objective objective, double size, Sampling sampling) noexcept nogil:
    """A build for proximal Newton, whose every step also takes a few factorisations."""
    return build_work(objective, COUPLED, size, sampling) + 4 * factorisation_work(size)


cdef bint is_affordable(Objective objective, double work) noexcept nogil:
    return work <= PASSES_SAVED * (objective.pass_work + 40_000)


cdef bint has_cheap_columns(Objective objective) noexcept nogil:
    """Whether coordinate descent can run on the columns themselves."""
    return (
        objective.rows.design.is_sparse and not objective.rows.remote
        and objective.rows.stride == 1 and objective.rows.n_rows < 2. ** 31
    )


cdef bint prefers_single(Objective objective, double size, double n_rows) noexcept nogil:
    """Whether a Gram matrix is large enough to gain by float32."""
    return size > 16 and gram_work(objective, size, n_rows) > 5e5
