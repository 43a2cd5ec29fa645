"""Turn input, as users hold it, into the arrays that the core reads.

SciPy, pandas and polars are looked up in `sys.modules`: whoever holds one of their objects has
imported them already. Values are checked by the core, during its first pass over them.
"""
