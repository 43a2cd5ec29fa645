from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty
from logreg_c._core.point cimport Point


cdef list masked_features(
    Objective objective, Penalty penalty, Point point, double gap, double precision
)
cdef list outlying_features(Objective objective, double times)
