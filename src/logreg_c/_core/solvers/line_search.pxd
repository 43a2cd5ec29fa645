from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty
from logreg_c._core.point cimport Point
from logreg_c._core.solvers.one_hot cimport OneHotGroups

cdef struct Search:
    double first  # in: the length to try first
    double longest  # in: the furthest that the step may be stretched
    bint stops_at_kinks  # in: no variable passes zero under L1
    bint balances  # in: each trial has its classes and its one-hot groups balanced
    double length  # 0 if no length lowers the objective
    bint shortened
    double evaluations, probability_change, margin_change  # the changes sum over all trials

cdef int search_line(
    Objective objective, Penalty penalty, OneHotGroups groups, Point point, const double[::1] step,
    Point trial, Search *search
) except -1 nogil
