"""The compiled solvers, one module a method."""
