"""Chooses the widest build of the SIMD kernels that this CPU can run."""

cdef const Kernels *builds[4]
cdef int n_builds = usable_kernels(builds)
simd = builds[n_builds - 1]


def instruction_set():
    return simd.name.decode()


def instruction_sets():
    return [builds[i].name.decode() for i in range(n_builds)]


def use_instruction_set(name):
    global simd
    simd = builds[instruction_sets().index(name)]
