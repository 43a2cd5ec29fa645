from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty


cdef double[::1] one_sided_columns(Objective objective)
cdef list separating_features(Objective objective, Penalty penalty, const double[::1] direction)
