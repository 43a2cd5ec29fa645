from logreg_c._core.design cimport Design

cdef enum:
    SCORES
    PROBABILITIES
    LOG_PROBABILITIES
    LABELS
    POSITIVE_PROBABILITY  # one score only

cdef struct Model:
    const double *coef
    const double *intercept
    Py_ssize_t n_scores, score_step, feature_step  # the steps are in bytes

cdef void *address(array) except? NULL
cdef int score_rows(
    Design design, Model model, int output, const double *offsets, void *out
) except -1
cdef int predict_into(
    Design design, const double[:, :] coef, const double[::1] intercept, int output,
    const double[::1] offsets, void *out,
) except -1
