"""Turns a solver's name into a method, and changes method when one is outgrown."""

from logreg_c._core.solvers.coordinate_newton cimport CoordinateNewton
from logreg_c._core.solvers.costs cimport has_cheap_columns
from logreg_c._core.solvers.gradient_descent cimport GradientDescent
from logreg_c._core.solvers.lbfgs cimport Lbfgs
from logreg_c._core.solvers.monitor cimport OUTGROWN
from logreg_c._core.solvers.proximal_newton cimport ProximalNewton

NAMES = ("auto", "gd", "lbfgs", "newton-cholesky")


cdef class Minimiser:
    """Keeps its solver, and so its model of the curvature, from one call to the next."""

    def __init__(self, Objective objective, Penalty penalty, str name, bint rare_columns):
        if name not in NAMES:
            raise ValueError(f"solver must be one of {NAMES}, got {name!r}")
        self.objective, self.penalty = objective, penalty
        self.name, self.rare_columns = name, rare_columns

    cdef Solver first_solver(self):
        cdef bint exact = self.name == "newton-cholesky"
        if self.name == "gd":
            return GradientDescent(self.objective, self.penalty)
        if self.penalty.is_smooth():
            return Lbfgs(self.objective, self.penalty, exact, self.rare_columns)
        cdef ProximalNewton newton = ProximalNewton(
            self.objective, self.penalty, exact, self.rare_columns
        )
        newton.may_hand_over, newton.discount = not exact, 0.2 if self.needs_newton else 1
        return newton

    cdef Solver next_solver(self):
        """Under L1 or bounds: L-BFGS, unless it has just asked for something stronger."""
        cdef Lbfgs lbfgs
        if isinstance(self.solver, Lbfgs):
            lbfgs = self.solver
            if lbfgs.deserves_next_level():
                self.needs_newton = True
                return ProximalNewton(self.objective, self.penalty, False, self.rare_columns)
            self.tried_coordinates = self.needs_coordinates = True
            passes = min(max(lbfgs.steps_left(), 200), 500)
            return CoordinateNewton(self.objective, self.penalty, passes * self.objective.pass_work)
        lbfgs = Lbfgs(self.objective, self.penalty, False, self.rare_columns)
        lbfgs.may_hand_over = self.solver.may_hand_over or isinstance(self.solver, CoordinateNewton)
        lbfgs.may_try_coordinates = (
            self.penalty.terms.l1 > 0 and has_cheap_columns(self.objective)
            and not self.tried_coordinates
        )
        lbfgs.was_slow = self.needs_coordinates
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
            self.solver = self.next_solver()
        if isinstance(self.solver, Lbfgs):
            monitor.solver = "newton-cholesky" if (<Lbfgs>self.solver).exact else "lbfgs"
        else:
            monitor.solver = "gd" if self.name == "gd" else "proximal-newton"
        return status
