from logreg_c._core.hessian cimport Hessian
from logreg_c._core.lessons cimport Lessons
from logreg_c._core.memory cimport Buffer
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty
from logreg_c._core.point cimport Point
from logreg_c._core.solvers.costs cimport Sampling
from logreg_c._core.solvers.monitor cimport Monitor, Status
from logreg_c._core.solvers.one_hot cimport OneHotGroups
from logreg_c._core.solvers.progress cimport Goal, Progress
from logreg_c._core.solvers.secants cimport Secants

# How far a method's model of the curvature can be believed, while it is fresh.
cdef struct Trust:
    bint steady  # it couples all variables, so that steps are nearly Newton's
    double least_rate  # no step is assumed to leave less than this share of the error
    double strictness  # the share of the gap allowed to its decrement, as it may miss curvature
    bint sees_collinearity

cdef enum Verdict:
    FAR
    UNCONFIRMED
    NEEDS_FRESH_MODEL
    CONFIRMED


# The share of the gap allowed to a model that is blind to collinearity, if nothing else vouches.
cdef double BLIND
cdef double NEARLY  # a zero whose slope is this share of its L1 term may soon move


cdef class Solver:
    cdef Objective objective
    cdef Penalty penalty
    cdef Monitor monitor
    cdef Point point, trial
    cdef double[::1] step
    cdef Py_ssize_t size, most_steps
    cdef Goal goal
    cdef Progress progress
    cdef Trust trust
    cdef Lessons lessons
    cdef Sampling sampling
    cdef bint sampled  # the model couples all variables, but from a sample of the rows
    cdef bint may_separate
    cdef Py_ssize_t walls  # steps cut very short, as some row moved very far
    cdef Secants secants
    cdef OneHotGroups groups  # None unless the method has found some
    cdef Buffer slopes
    cdef double n_free
    cdef double decrement, length
    cdef double longest  # the furthest that the search may stretch a step
    cdef double built_l2
    cdef double drift  # the most that any margin has moved since the model was built
    cdef double drift_at_last_step
    cdef double mean_drift  # about how far a typical one has
    cdef double noise  # the relative error of a sampled model
    cdef double work_since_build, work_before_build
    cdef bint built, may_hand_over, outgrown, stops_at_kinks, balances
    cdef bint has_successor  # that may get on where this method cannot
    cdef bint proposes_cheaply  # beside a build

    cdef int rebuild(self) except -1 nogil
    cdef bint rebuild_is_due(self) noexcept nogil
    cdef int propose(self) except -1 nogil
    cdef int learn(self) except -1 nogil
    cdef const double *find_slopes(self) noexcept nogil
    cdef bint add_secant(self) except -1 nogil
    cdef double plain_decrement(self) noexcept nogil

    cdef int run(self, Point point, Goal goal, Monitor monitor) except -1
    cdef int iterate(self) except -1 nogil
    cdef int refresh(self) except -1 nogil
    cdef void trust_hessian(self, double size, double n_rows) noexcept nogil
    cdef bint sample_is_blind(self, Hessian hessian) noexcept nogil
    cdef void stop_sampling(self) noexcept nogil
    cdef bint sample_is_too_small(self, double build_work) noexcept nogil
    cdef bint hessian_is_stale(self, double spent, double work, bint revises) noexcept nogil
    cdef bint is_slow(self) noexcept nogil
    cdef double steps_left(self) noexcept nogil
    cdef bint is_near(self, Py_ssize_t j, double share) noexcept nogil
    cdef bint misses_a_variable(self, Hessian hessian, Buffer flags) noexcept nogil
    cdef double gap_allowed(self) noexcept nogil
    cdef double share_of_gap(self, double share) noexcept nogil
    cdef double gap_of_a_row(self, double share) noexcept nogil
    cdef double one_row_gap(self) noexcept nogil
    cdef double one_row_decrement(self) noexcept nogil
    cdef Verdict judge(self) noexcept nogil
    cdef bint may_hide_a_flat_direction(self, double gap, double plain) noexcept nogil
    cdef bint may_hide_a_moving_row(self) noexcept nogil
    cdef int give_up(self) noexcept nogil
    cdef bint finds_separation(self) except -1
    cdef bint finds_one_sided_column(self) except -1
    cdef int note_wall(self) except -1 nogil
    cdef bint take_step(self) except -1 nogil
