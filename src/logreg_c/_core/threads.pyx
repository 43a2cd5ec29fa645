"""All use of OpenMP, and the check for Ctrl-C.

Work is counted in units of reading one float64 of X. It is split the same way whenever the thread
limit is the same, and partial sums are added in order, so results repeat to the bit.
"""

import os

from cython.parallel cimport prange
from libc.string cimport memset

from logreg_c._core.kernels cimport simd

cdef extern from * nogil:
    """
    #include <math.h>
    #include <time.h>
    #ifdef __linux__
    #include <sched.h>
    #endif
    #ifdef _OPENMP
    #include <omp.h>
    #define LRC_OPENMP 1
    #else
    #define LRC_OPENMP 0
    #define omp_get_max_threads() 1
    #define omp_get_num_procs() 1
    #define omp_get_thread_num() 0
    #endif

    #if defined(_OPENMP) && !defined(_WIN32) && !defined(__clang__)
    #define LRC_RELEASES_THREADS 1
    #define release_threads() omp_pause_resource_all(omp_pause_soft)
    #else
    #define LRC_RELEASES_THREADS 0
    #define release_threads()
    #endif

    static int usable_cpus(void) {
    #if defined(_OPENMP) && defined(__clang__) && defined(__linux__)
        cpu_set_t cpus; /* LLVM's runtime counts them only once */
        if (!omp_get_proc_bind() && !sched_getaffinity(0, sizeof cpus, &cpus))
            return CPU_COUNT(&cpus);
    #endif
        return omp_get_num_procs();
    }

    static double seconds(void) {
        struct timespec clock;
        timespec_get(&clock, TIME_UTC);
        return clock.tv_sec + 1e-9 * clock.tv_nsec;
    }

    static _Thread_local struct team_record { double saved, last_ended, pause, last_pause; } team;

    /* Taking the GIL can cost milliseconds beside a busy thread, so it is done every 50 ms. */
    static int signal_raised(void) {
        static _Thread_local double last;
        double now = seconds();
        if (fabs(now - last) < 0.05 || omp_get_thread_num() != 0) return 0;
        last = now;
        PyGILState_STATE state = PyGILState_Ensure();
        int failed = PyErr_CheckSignals();
        PyGILState_Release(state);
        return failed;
    }
    """
    bint LRC_OPENMP, LRC_RELEASES_THREADS
    int omp_get_max_threads()
    int usable_cpus()
    void release_threads()
    bint signal_raised()
    double seconds()

    # For each calling thread, in seconds: what its team has lately saved it, and how long it rests.
    struct team_record:
        double saved, last_ended, pause, last_pause
    team_record team

cdef double WORK_PER_THREAD = 40_000  # less does not repay waking one
cdef int first_cpus = usable_cpus()
cdef bint pool_is_lost = False


cdef int most_threads() noexcept nogil:
    """OpenMP's limit does not notice that the CPU affinity has shrunk since it was loaded."""
    cdef int limit = min(omp_get_max_threads(), <int>MOST_THREADS)
    cdef int cpus = usable_cpus() if limit > 1 else 1
    return min(limit, cpus) if cpus < first_cpus else limit


def has_openmp():
    return LRC_OPENMP


def thread_limit():
    return most_threads()


def _before_fork():
    release_threads()


def _after_fork():
    global pool_is_lost
    pool_is_lost = not LRC_RELEASES_THREADS


if hasattr(os, "register_at_fork"):
    # A child that inherits OpenMP's pool waits for threads that do not exist. GNU's pool can be
    # ended first. LLVM's would restart, but scikit-learn turns that off, so the child does without.
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)


cdef bint interrupted() noexcept nogil:
    """True if a signal handler raised. The exception is left set: the caller returns its error."""
    return signal_raised()


cdef int threads_for(double work) noexcept nogil:
    if work < 2 * WORK_PER_THREAD:
        return 1
    return <int>min(work / WORK_PER_THREAD, <double>most_threads())


cdef void in_parallel(Part function, void *context, int parts) noexcept nogil:
    """The parts give the same result whether threads share them or one runs them all."""
    cdef int part
    cdef double started = seconds() if parts > 1 else 0, began
    cdef double spent[MOST_THREADS]
    if parts == 1 or pool_is_lost or 0 <= started - team.last_ended < team.pause:
        for part in range(parts):
            function(context, part, parts)
        return
    for part in prange(parts, schedule="static", chunksize=1, num_threads=parts):
        began = seconds()  # not before: the wait for a thread that has no core is no work
        function(context, part, parts)
        spent[part] = seconds() - began
    cdef double total = 0, least = spent[0]
    for part in range(parts):
        total, least = total + spent[part], min(least, spent[part])
    judge_team(started, min(total, 1.5 * parts * least))  # the others may have lost their cores


cdef void judge_team(double started, double time_alone) noexcept nogil:
    """Rest a team that is slower than one thread.

    While something else holds a core, as a BLAS does for 100 ms after each call, every meeting of
    the threads can wait for the scheduler, and a small fit would take a hundred times as long.
    """
    cdef double now = seconds()
    if started - team.last_ended > team.pause + 0.02:
        team.saved, team.last_pause = 0.002, 0
    cdef double saved = time_alone - (now - started)
    if time_alone > 0.004:  # longer than the scheduler's turns, so any loss has another cause
        saved = max(saved, 0)
    team.saved = min(team.saved + saved, 0.01)
    team.last_ended, team.pause = now, 0
    if team.saved < 0:  # a short stall may be chance; a long or repeated one is not
        team.pause = min(4 * team.last_pause - team.saved + team.saved ** 2 / 0.001, 0.1)
        team.last_pause = team.pause
        team.saved = 0.0005
    elif team.saved > 0.003:
        team.last_pause = 0


cdef struct Range:
    Span function
    void *context
    Py_ssize_t n
    Sums sums[MOST_THREADS]


cdef void visit_span(void *context, int part, int parts) noexcept nogil:
    cdef Range *job = <Range *>context
    cdef Sums sums
    for i in range(SPAN_SUMS):
        sums.of[i] = 0
    job.function(job.context, job.n * part // parts, job.n * (part + 1) // parts, sums.of)
    job.sums[part] = sums


cdef Sums over_range(Span function, void *context, Py_ssize_t n, double work_each) noexcept nogil:
    """Run `function` over spans that cover 0 .. n, and add up the sums that it gives."""
    cdef Range job
    cdef int part, parts = <int>max(1, min(n, threads_for(n * work_each)))
    job.function, job.context, job.n = function, context, n
    in_parallel(visit_span, &job, parts)
    for part in range(1, parts):
        for i in range(SPAN_SUMS):
            job.sums[0].of[i] += job.sums[part].of[i]
    return job.sums[0]


cdef struct Pair:
    double alpha
    const double *x
    double *y


cdef void dot_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Pair *pair = <Pair *>context
    sums[0] = simd.dot(pair.x + start, pair.y + start, stop - start)


cdef void axpy_span(void *context, Py_ssize_t start, Py_ssize_t stop, double *sums) noexcept nogil:
    cdef Pair *pair = <Pair *>context
    simd.axpy(pair.alpha, pair.x + start, pair.y + start, stop - start)


cdef void assign_span(
    void *context, Py_ssize_t start, Py_ssize_t stop, double *sums
) noexcept nogil:
    cdef Pair pair = (<Pair *>context)[0]
    cdef Py_ssize_t i
    for i in range(start, stop):
        pair.y[i] = pair.alpha * pair.x[i]


cdef bint clear(double *values, Py_ssize_t n) noexcept nogil:
    """False if it was interrupted. New pages come so slowly that Ctrl-C must be heard meanwhile."""
    cdef Py_ssize_t done = 0, at_once = 1 << 20
    while done < n:
        if done and interrupted():
            return False
        memset(values + done, 0, 8 * min(at_once, n - done))
        done += at_once
    return True


cdef double dot(const double *a, const double *b, Py_ssize_t n) noexcept nogil:
    cdef Pair pair = Pair(1, a, <double *>b)
    return over_range(dot_span, &pair, n, 1.5).of[0]


cdef void axpy(double alpha, const double *x, double *y, Py_ssize_t n) noexcept nogil:
    cdef Pair pair = Pair(alpha, x, y)
    over_range(axpy_span, &pair, n, 1.5)


cdef void assign(double alpha, const double *x, double *y, Py_ssize_t n) noexcept nogil:
    """y = alpha * x"""
    cdef Pair pair = Pair(alpha, x, y)
    over_range(assign_span, &pair, n, 1.5)
