# `part` numbers the thread's share of scratch. Only a job that is `alone` may raise.
ctypedef int (*ClassJob)(void *context, Py_ssize_t k, int part, bint alone) except -1 nogil

cdef int class_parts(Py_ssize_t n_classes, double work_each) noexcept nogil
cdef int for_each_class(
    ClassJob job, void *context, Py_ssize_t n_classes, double work_each, int parts
) except -1 nogil
