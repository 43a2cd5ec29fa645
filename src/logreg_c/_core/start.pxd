from logreg_c._core.lessons cimport Lessons
from logreg_c._core.memory cimport Buffer
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty
from logreg_c._core.point cimport Point
from logreg_c._core.rows cimport Rows


cdef Buffer robust_centre(Rows rows)
cdef double set_null_model(Objective objective, Penalty penalty, double[::1] theta) noexcept
cdef Py_ssize_t sample_stride(Objective objective) noexcept
cdef int look_for_rare_columns(Objective objective, Lessons lessons) except -1
cdef int fit_sample(
    Objective objective, Penalty penalty, Point point, Py_ssize_t stride, Lessons lessons
) except -1
