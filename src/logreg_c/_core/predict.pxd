from logreg_c._core.design cimport Design

cdef enum:
    SCORES
    PROBABILITIES
    LOG_PROBABILITIES
    LABELS
    POSITIVE_PROBABILITY  # one score only

cdef int predict_into(
    Design design, const double[:, :] coef, const double[::1] intercept, int output,
    const double[::1] offsets, void *out,
) except -1
