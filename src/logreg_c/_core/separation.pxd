from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty


cdef list separating_features(Objective objective, Penalty penalty, const double[::1] direction)
