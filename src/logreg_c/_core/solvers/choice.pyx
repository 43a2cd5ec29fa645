"""Turns a solver's name into a method, and changes method when one is outgrown."""

from libc.math cimport INFINITY

from logreg_c._core.solvers.block_newton cimport BlockNewton
from logreg_c._core.solvers.coordinate_newton cimport CoordinateNewton
from logreg_c._core.solvers.costs cimport block_newton_work, has_cheap_columns, is_affordable
from logreg_c._core.solvers.gradient_descent cimport GradientDescent
from logreg_c._core.solvers.lbfgs cimport Lbfgs
from logreg_c._core.solvers.monitor cimport OUTGROWN
from logreg_c._core.solvers.proximal_newton cimport ProximalNewton

NAMES = ("auto", "gd", "lbfgs", "newton-cholesky")


cdef class Minimiser:
    """Keeps its solver, and so its model of the curvature, from one call to the next."""

    def __init__(self, Objective objective, Penalty penalty, str name, Lessons lessons):
        if name not in NAMES:
            raise ValueError(f"solver must be one of {NAMES}, got {name!r}")
        self.objective, self.penalty = objective, penalty
        self.name, self.lessons = name, lessons

    cdef Solver first_solver(self):
        cdef bint exact = self.name == "newton-cholesky"
        if self.name == "gd":
            return GradientDescent(self.objective, self.penalty, self.lessons)
        if self.penalty.is_smooth():
            return Lbfgs(self.objective, self.penalty, self.lessons, exact)
        cdef ProximalNewton newton = ProximalNewton(
            self.objective, self.penalty, self.lessons, exact
        )
        newton.may_hand_over = not exact
        return newton

    cdef Solver next_solver(self):
        """Under L1 or bounds: L-BFGS, unless it has asked for something stronger."""
        cdef Lbfgs lbfgs
        cdef ProximalNewton newton
        cdef double blocks_work = block_newton_work(self.objective, self.lessons)
        if isinstance(self.solver, BlockNewton):
            self.lessons.blocks_outgrown_at = self.objective.size
            newton = ProximalNewton(self.objective, self.penalty, self.lessons, False)
            newton.may_hand_over = self.solver.may_hand_over
            return newton
        if isinstance(self.solver, ProximalNewton) and self.lessons.needs_newton:
            if is_affordable(self.objective, 0.2 * blocks_work) or (
                blocks_work < INFINITY and not self.solver.may_hand_over
            ):
                return BlockNewton(self.objective, self.penalty, self.lessons)
        if isinstance(self.solver, Lbfgs):
            lbfgs = self.solver
            if lbfgs.deserves_next_level():
                self.lessons.needs_newton = True
                if blocks_work < lbfgs.newton_work():
                    return BlockNewton(self.objective, self.penalty, self.lessons)
                return ProximalNewton(self.objective, self.penalty, self.lessons, False)
            self.tried_coordinates = self.lessons.needs_coordinates = True
            passes = min(max(lbfgs.steps_left(), 200), 500)
            if self.objective.n_scores > 1:  # its sweeps are slow, and L-BFGS ends as well
                passes = 80
            return CoordinateNewton(
                self.objective, self.penalty, self.lessons, passes * self.objective.pass_work
            )
        lbfgs = Lbfgs(self.objective, self.penalty, self.lessons, False)
        lbfgs.may_hand_over = self.solver.may_hand_over or isinstance(self.solver, CoordinateNewton)
        lbfgs.may_try_coordinates = (
            self.penalty.terms.l1 > 0 and has_cheap_columns(self.objective)
            and not self.tried_coordinates
        )
        return lbfgs

    cdef int minimise(self, Point point, bint evaluated, Goal goal, Monitor monitor) except -1:
        """Move the point to the optimum, and return a Status."""
        cdef int status
        if not evaluated:
            with nogil:
                point.evaluate(self.objective, self.penalty)
        if self.solver is None:
            self.solver = self.first_solver()
        while (status := self.solver.run(point, goal, monitor)) == OUTGROWN:
            groups, self.solver = self.solver.groups, self.next_solver()
            self.solver.groups = groups
        if isinstance(self.solver, Lbfgs):
            monitor.solver = "newton-cholesky" if (<Lbfgs>self.solver).exact else "lbfgs"
        elif isinstance(self.solver, BlockNewton):
            monitor.solver = "block-newton"
        else:
            monitor.solver = "gd" if self.name == "gd" else "proximal-newton"
        return status
