"""Cholesky factors, U'U, of Gram matrices that may be singular. Only upper triangles are used.

LAPACK's would stop at the first bad pivot, and needs a process-wide limit on its threads.
"""

from libc.math cimport hypot, sqrt

from logreg_c._core.kernels cimport Lines, chance, matrix_step, simd
from logreg_c._core.threads cimport in_parallel, interrupted, threads_for

cdef enum:
    PANEL = 48

cdef double ZEROS[PANEL]


cdef struct Update:
    double *panel
    double *trailing
    Py_ssize_t size, depth, step


cdef void update_trailing(void *context, int part, int parts) noexcept nogil:
    cdef Update *u = <Update *>context
    cdef Py_ssize_t first = part * PANEL
    while first < u.size:
        simd.gram(
            first, min(first + PANEL, u.size), u.depth, u.panel, u.step, False, -1, u.trailing,
            u.step,
        )
        first += parts * PANEL


cdef double factorise(
    double *matrix, Py_ssize_t size, double damping, double *scratch, bint threaded
) except -1 nogil:
    """Factorise matrix + damping * diag(matrix) in place, with `size` values of scratch.

    Returns the smallest ratio of a pivot to its diagonal entry. The diagonal is left in `scratch`.
    """
    return eliminate(matrix, size, size, damping, scratch, threaded)


cdef double eliminate(
    double *matrix, Py_ssize_t size, Py_ssize_t count, double damping, double *scratch,
    bint threaded,
) except -1 nogil:
    """Factorise only `count` rows, all or a multiple of 16. The rest becomes their complement."""
    cdef Py_ssize_t step = matrix_step(size), panel, first, stop, j, i
    cdef double pivot, weakest = 1
    cdef double above[PANEL]
    cdef double *row
    cdef Lines rows = Lines(
        data=NULL, stream=NULL, step=8 * step, count=0, length=0, ahead=0, single=False,
        centre_per_line=True,
        centre=&ZEROS[0],
    )
    cdef Update update
    for j in range(size):
        scratch[j] = matrix[j * step + j]
    for panel in range((count + PANEL - 1) // PANEL):
        first, stop = panel * PANEL, min((panel + 1) * PANEL, count)
        for j in range(first, stop):
            row = matrix + j * step
            for i in range(first, j):
                above[i - first] = -matrix[i * step + j]
            rows.data = <char *>(matrix + first * step + j)
            rows.count, rows.length = j - first, size - j
            simd.combine(&rows, above, row + j)
            if not scratch[j] > 0:  # an empty column: any pivot leaves its variable at rest
                pivot = 1
            else:
                weakest = min(weakest, max(row[j] / scratch[j], 0))
                pivot = abs(row[j]) + damping * scratch[j]
            row[j] = pivot = sqrt(pivot)
            pivot = 1 / pivot
            for i in range(j + 1, size):
                row[i] *= pivot
        if stop < size:
            update.panel, update.trailing = matrix + first * step + stop, matrix + stop * (step + 1)
            update.size, update.depth, update.step = size - stop, stop - first, step
            in_parallel(
                update_trailing, &update, threads_for(1.5 * update.size ** 2) if threaded else 1
            )
            if threaded and interrupted():
                return -1
    return weakest


cdef bint factorise_hessian(
    double *matrix, Py_ssize_t size, double damping, double *scratch, bint threaded
) except -1 nogil:
    """With twice the scratch. True if some direction's curvature is lost in the damping.

    A pivot gathers the damping of every variable in such a direction, and so can look sound. One
    step of inverse iteration finds the direction itself.
    """
    cdef double *probe = scratch + size
    cdef double along, squared_length = 0
    cdef Py_ssize_t j
    if factorise(matrix, size, damping, scratch, threaded) < 50 * damping:
        return True
    for j in range(size):
        probe[j] = sqrt(max(scratch[j], 0)) * (chance(j) - 0.5)
    solve_lower(matrix, size, probe)
    along = simd.dot(probe, probe, size)
    solve_upper(matrix, size, probe)
    for j in range(size):
        squared_length += scratch[j] * probe[j] * probe[j]
    return along < 3 * damping * squared_length


cdef void solve_factored(const double *factor, Py_ssize_t size, double *vector) noexcept nogil:
    solve_lower(factor, size, vector)
    solve_upper(factor, size, vector)


cdef void solve_lower(const double *factor, Py_ssize_t size, double *vector) noexcept nogil:
    substitute_down(factor, size, size, vector)


cdef void solve_upper(const double *factor, Py_ssize_t size, double *vector) noexcept nogil:
    substitute_up(factor, size, size, vector)


cdef void substitute_down(
    const double *factor, Py_ssize_t size, Py_ssize_t count, double *vector
) noexcept nogil:
    cdef Py_ssize_t step = matrix_step(size), j
    cdef const double *diagonal
    for j in range(count):
        diagonal = factor + j * step + j
        vector[j] /= diagonal[0]
        simd.axpy(-vector[j], diagonal + 1, vector + j + 1, size - j - 1)


cdef void substitute_up(
    const double *factor, Py_ssize_t size, Py_ssize_t count, double *vector
) noexcept nogil:
    """Entries from `count` on are taken as known."""
    cdef Py_ssize_t step = matrix_step(size), j
    cdef const double *diagonal
    for j in range(count - 1, -1, -1):
        diagonal = factor + j * step + j
        vector[j] = (vector[j] - simd.dot(diagonal + 1, vector + j + 1, size - j - 1)) / diagonal[0]


cdef double inverse_entry(
    const double *factor, Py_ssize_t size, Py_ssize_t j, double *scratch
) noexcept nogil:
    """Entry (j, j) of the matrix's inverse."""
    cdef Py_ssize_t step = matrix_step(size), i
    for i in range(j, size):
        scratch[i] = i == j
    for i in range(j, size):
        scratch[i] /= factor[i * step + i]
        simd.axpy(-scratch[i], factor + i * step + i + 1, scratch + i + 1, size - i - 1)
    return simd.dot(scratch + j, scratch + j, size - j)


cdef void remove_variable(
    double *factor, Py_ssize_t size, Py_ssize_t j, double *scratch
) noexcept nogil:
    """Make this the factor of the matrix with row and column j replaced by the identity's."""
    cdef Py_ssize_t step = matrix_step(size), i, k
    cdef double length, cosine, sine, held
    cdef double *row = factor + j * step
    for i in range(j):
        factor[i * step + j] = 0
    row[j] = 1
    for i in range(j + 1, size):
        scratch[i], row[i] = row[i], 0
    for i in range(j + 1, size):  # rotate the removed row into those below
        row = factor + i * step
        length = hypot(row[i], scratch[i])
        cosine, sine = row[i] / length, scratch[i] / length
        for k in range(i, size):
            held = row[k]
            row[k] = cosine * held + sine * scratch[k]
            scratch[k] = cosine * scratch[k] - sine * held
