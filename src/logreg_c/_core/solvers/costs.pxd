from logreg_c._core.lessons cimport Lessons
from logreg_c._core.objective cimport Objective

cdef enum Level:
    DIAGONAL
    BLOCKS
    COUPLED

# How many rows go into a Hessian.
cdef struct Sampling:
    double growth  # multiplies the usual number, which steps have shown to be too few
    bint rare_columns  # a small sample might miss some column

cdef double exact_growth(Objective objective) noexcept nogil
cdef double hessian_rows(
    Objective objective, Level level, double size, Sampling sampling
) noexcept nogil
cdef double build_work(
    Objective objective, Level level, double size, Sampling sampling
) noexcept nogil
cdef double coupled_size(Objective objective, double wanted) noexcept nogil
cdef double proximal_work(Objective objective, double size, Sampling sampling) noexcept nogil
cdef double block_rows(Objective objective, double size, Sampling sampling) noexcept nogil
cdef double block_step_work(Objective objective, double size) noexcept nogil
cdef double block_newton_work(Objective objective, Lessons lessons) noexcept nogil
cdef bint is_worth_a_change(double work, double spent, double to_come) noexcept nogil
cdef bint is_affordable(Objective objective, double work) noexcept nogil
cdef bint pays_at_once(Objective objective, double work) noexcept nogil
cdef bint has_cheap_columns(Objective objective) noexcept nogil
cdef bint prefers_single(
    Objective objective, Level level, double size, double n_rows
) noexcept nogil
