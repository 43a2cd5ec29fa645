"""Build with: python setup.py build_ext --inplace"""

from setuptools import Extension, setup

import logreg_c

setup(ext_modules=[Extension("lasso", ["lasso.c"], include_dirs=[logreg_c.get_include()])])
