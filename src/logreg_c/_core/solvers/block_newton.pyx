"""L1 or bounds with many classes, where one matrix over all the moving variables costs too much.

L-BFGS, preconditioned by a matrix for each class, finds a step along the present face. Cutting that
short at each kink would ruin it where columns are correlated. So each class then minimises its own
quadratic plus L1, centred so that it gives the same step if it meets no kink.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy, memset

from logreg_c._core.lessons cimport Lessons
from logreg_c._core.memory cimport zeros
from logreg_c._core.objective cimport Objective
from logreg_c._core.penalty cimport Penalty, Terms, bounded, l1_of
from logreg_c._core.solvers.costs cimport (
    BLOCKS, block_rows, block_step_work, build_work, coupled_size, is_worth_a_change,
    prefers_single, proximal_work,
)
from logreg_c._core.solvers.loop cimport NEARLY, Trust
from logreg_c._core.solvers.monitor cimport OUTGROWN, STALLED

cdef double JAMMED = 0.02  # kinks leave a step less than this share of its length
cdef Py_ssize_t USUAL_STEPS = 20


cdef class BlockNewton(Solver):
    def __init__(self, Objective objective, Penalty penalty, Lessons lessons):
        Solver.__init__(self, objective, penalty, lessons)
        self.hessian, self.flags = Hessian(objective, penalty, lessons), zeros(self.size // 8 + 1)
        self.blocks, self.stiffness = ShiftedBlocks(self.hessian), 0.05
        self.landing = Landing(self.blocks)
        self.trust = Trust(False, 0.1, 1e-3, False)  # as a diagonal's: flat shifts are stiffened

    cdef int give_up(self) noexcept nogil:
        """Other methods do better where curvature vanishes, so this is never the last."""
        cdef int status = Solver.give_up(self)
        self.may_hand_over = True
        return OUTGROWN if status == STALLED else status

    cdef Py_ssize_t choose_variables(self) noexcept nogil:
        """All classes of each feature that moves in some class, or nearly does."""
        cdef unsigned char *wanted = <unsigned char *>self.flags.data
        cdef Py_ssize_t n_scores = self.objective.n_scores, count = n_scores, feature, j
        cdef bint near
        for feature in range(self.objective.n_features):
            near = False
            for j in range(feature * n_scores, (feature + 1) * n_scores):
                near |= self.is_near(j, NEARLY)
            memset(wanted + feature * n_scores, near, n_scores)
            count += near * n_scores
        if count > 0.9 * self.size:  # whole rows of X are quicker to read
            memset(wanted, 1, self.size)
            return self.size
        return count

    cdef double coupling_work(self) noexcept nogil:
        cdef Py_ssize_t j, count = 0
        for j in range(self.size):
            count += self.is_near(j, NEARLY)
        return 2 * proximal_work(self.objective, coupled_size(self.objective, count), self.sampling)

    cdef bint deserves_coupling(self) noexcept nogil:
        return self.progress.steps >= USUAL_STEPS and is_worth_a_change(
            self.coupling_work() / self.step_work, self.progress.steps, self.steps_left()
        )

    cdef bint finds_separation(self) except -1:
        """These steps are too crude to show one that takes several columns; Newton's are not."""
        cdef bint found = Solver.finds_separation(self)
        self.outgrown = not found and self.coupling_work() < INFINITY
        return found

    cdef bint deserves_double(self) noexcept nogil:
        return (
            self.hessian.task.single and self.blocks.singular
            and self.progress.steps >= USUAL_STEPS and self.steps_left() > USUAL_STEPS
        )

    cdef bint rebuild_is_due(self) noexcept nogil:
        if self.work_since_build == 0 and self.drift == 0:
            return False
        if self.lessons.huge_values or self.deserves_coupling():
            return True
        if self.mean_drift > 1.5 or self.deserves_double():
            return True
        cdef double work = build_work(self.objective, BLOCKS, self.hessian.size, self.sampling)
        cdef double spent = self.work_since_build / self.objective.pass_work * self.step_work
        return self.drift > 1 and self.mean_drift > 0.1 and spent >= 1.2 * work

    cdef int rebuild(self) except -1 nogil:
        # A row with a huge value ties two classes together, which their own matrices cannot show.
        if self.lessons.huge_values or (self.built and self.deserves_coupling()):
            self.outgrown, self.may_hand_over = True, self.lessons.huge_values
            return 0
        self.lessons.needs_double |= self.built and self.deserves_double()
        cdef Py_ssize_t size = self.choose_variables()
        cdef double n_rows = block_rows(self.objective, size, self.sampling)
        self.step_work = block_step_work(self.objective, size)
        self.hessian.select(<unsigned char *>self.flags.data)
        self.blocks.build(n_rows, prefers_single(self.objective, BLOCKS, size, n_rows))
        with gil:
            return self.landing.gather_team()

    cdef int propose(self) except -1 nogil:
        if self.misses_a_variable(self.hessian, self.flags):
            return self.refresh()
        cdef const double *slopes = self.find_slopes()
        if self.drift == 0 or self.progress.margin_change > 0.02 or self.damping > 1e-4:
            self.blocks.damp(self.damping, slopes)  # otherwise the factors can be kept
        self.follow_point()
        self.extrapolate(slopes)
        for _ in range(2):
            if self.clear_share < JAMMED:
                self.drop_blockers()
                self.extrapolate(slopes)
        self.decrement, self.misled = self.landing.land(self.point, 1, self.step), False
        if self.decrement < 0.7 * self.hoped:  # go just far enough to reach the kinks
            self.decrement = self.landing.land(
                self.point, min(1.1 * self.clear_share, 0.5), self.step
            )
            self.misled = self.clear_share < JAMMED
        if not self.decrement > 0:
            self.secants.count, self.misled = 0, True
            self.landing.scale = self.landing.scale if self.decrement <= 0 else 1  # after a NaN
            self.follow_point()
            self.decrement = self.landing.land(self.point, 0, self.step)
        return 0

    cdef int follow_point(self) except -1 nogil:
        memcpy(self.landing.start.data, &self.point.theta[0], 8 * self.size)
        return self.blocks.follow(self.landing.start.data, self.stiffness)

    cdef int drop_blockers(self) except -1 nogil:
        """Take off the face the variables that reach zero almost at once.

        Each would otherwise stop every step, and be let back in by the next.
        """
        cdef double *start = self.landing.start.data
        cdef Py_ssize_t j
        for j in range(self.size):
            if start[j] * (start[j] + 2 * self.clear_share * self.step[j]) < 0:
                start[j] = 0 if is_kink_within_bounds(&self.penalty.terms, j) else start[j]
        self.secants.count = 0
        return self.blocks.follow(start, self.stiffness)

    cdef void extrapolate(self, const double *slopes) noexcept nogil:
        """Find the step along the face, and centre the classes' quadratics to match it."""
        cdef const unsigned char *wanted = <unsigned char *>self.flags.data
        cdef double *step = &self.step[0]
        cdef double *centre = self.landing.centre.data
        cdef double *pull = self.landing.pull.data
        cdef double scale = self.landing.scale
        cdef Py_ssize_t j, v
        if self.secants.count:
            scale = self.secants.products[0][0]
            scale /= self.blocks.squared_norm(self.secants.change(0)) + 1e-300
            self.landing.scale = scale = min(max(scale, 0.05), 5)
        self.secants.unwind(slopes, step)
        for j in range(self.size):
            pull[j] = -step[j] - slopes[j]
        for j in range(self.size - self.objective.n_scores):
            step[j] *= wanted[j]
        self.blocks.solve(step)
        for v in range(self.hessian.size):
            j = self.hessian.variables[v]
            centre[j] = scale * (self.blocks.shift.data[v % self.blocks.order] - step[j])
        self.hoped = self.secants.rewind(scale, step, slopes)
        for v in range(self.hessian.size):
            centre[self.hessian.variables[v]] += step[self.hessian.variables[v]]
        self.clear_share = self.share_before_kinks()

    cdef double share_before_kinks(self) noexcept nogil:
        """The best length for the step along the face, once crossing zero is paid for."""
        cdef const double *start = self.landing.start.data
        cdef const double *step = &self.step[0]
        cdef double short_of = 1e-6, beyond = 1, share, slope
        cdef Py_ssize_t j
        for _ in range(12):
            share = sqrt(short_of * beyond)
            slope = (share - 1) * self.hoped
            for j in range(self.size):
                if start[j] * (start[j] + share * step[j]) < 0:
                    slope += 2 * l1_of(&self.penalty.terms, j) * fabs(step[j])
            short_of, beyond = (share, beyond) if slope < 0 else (short_of, share)
        return beyond

    cdef double plain_decrement(self) noexcept nogil:
        return max(self.decrement, self.blocks.squared_norm(self.find_slopes()))

    cdef int learn(self) except -1 nogil:
        # Whole changes, since they must also predict the slopes of variables off the face.
        self.secants.add(self.trial, self.point, True, 1e-6 * self.length * self.decrement)
        if (self.length < 0.9 and self.progress.margin_change > 2) or self.landing.scale < 0.2:
            self.damping = min(max(4 * self.damping, 1e-3), 1)
        else:
            self.damping *= 0.6
        if self.misled or self.progress.shortened:
            self.stiffness = min(10 * self.stiffness, 1)
        else:
            self.stiffness = max(0.4 * self.stiffness, 1e-4)
        return 0


cdef inline bint is_kink_within_bounds(const Terms *terms, Py_ssize_t j) noexcept nogil:
    return l1_of(terms, j) > 0 and bounded(terms, j, 0) == 0
