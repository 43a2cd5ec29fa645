"""Build with: python setup.py build_ext --inplace"""

from Cython.Build import cythonize
from setuptools import Extension, setup

import logreg_c

extension = Extension("rolling", ["rolling.pyx"], include_dirs=[logreg_c.get_include()])
setup(ext_modules=cythonize([extension]))
