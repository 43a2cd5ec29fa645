/* A C extension module: lasso.select(X, y, C) lists the columns that an L1 fit keeps. */
#include <logreg_c.h>

#include <string.h>

static const logreg_c_api *logreg;

static PyObject *raise_failure(logreg_c_status status, const logreg_c_report *report) {
    PyErr_SetString(status == LOGREG_C_BAD_INPUT     ? PyExc_ValueError
                    : status == LOGREG_C_NO_MEMORY   ? PyExc_MemoryError
                    : status == LOGREG_C_INTERRUPTED ? PyExc_KeyboardInterrupt
                                                     : PyExc_RuntimeError,
                    report->message);
    return NULL;
}

static PyObject *nonzero_positions(const double *values, Py_ssize_t n) {
    PyObject *positions = PyList_New(0);
    for (Py_ssize_t j = 0; positions != NULL && j < n; j++) {
        if (values[j] == 0) continue;
        PyObject *position = PyLong_FromSsize_t(j);
        if (position == NULL || PyList_Append(positions, position) < 0) Py_CLEAR(positions);
        Py_XDECREF(position);
    }
    return positions;
}

static PyObject *select_from_buffers(const Py_buffer *values, const Py_buffer *labels, double C) {
    if (values->ndim != 2 || strcmp(values->format, "d") != 0 || labels->ndim != 1 ||
        labels->itemsize != 4 || strchr("il", labels->format[0]) == NULL ||
        labels->shape[0] != values->shape[0]) {
        PyErr_SetString(PyExc_TypeError, "need a float64 matrix, and an int32 label for each row");
        return NULL;
    }
    logreg_c_matrix X = logreg_c_dense(values->shape[0], values->shape[1], values->buf);
    logreg_c_options options = logreg_c_default_options();
    options.C = C;
    options.l1_ratio = 1;

    double intercept, *coef = PyMem_Calloc(X.n_features, sizeof(double));
    if (coef == NULL) return PyErr_NoMemory();
    logreg_c_model model = {X.n_features, 2, coef, &intercept};
    logreg_c_report report;
    /* Holding the GIL is fine: the fit lets go of it while it works. */
    logreg_c_status status = logreg->fit(&X, labels->buf, NULL, NULL, &options, &model, &report);

    PyObject *kept = status == LOGREG_C_OK ? nonzero_positions(coef, X.n_features)
                                           : raise_failure(status, &report);
    PyMem_Free(coef);
    return kept;
}

static PyObject *select_columns(PyObject *module, PyObject *args) {
    PyObject *X, *y, *kept = NULL;
    Py_buffer values, labels;
    double C;
    (void)module;
    if (!PyArg_ParseTuple(args, "OOd", &X, &y, &C)) return NULL;
    if (PyObject_GetBuffer(X, &values, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) < 0) return NULL;
    if (PyObject_GetBuffer(y, &labels, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) == 0) {
        kept = select_from_buffers(&values, &labels, C);
        PyBuffer_Release(&labels);
    }
    PyBuffer_Release(&values);
    return kept;
}

static PyMethodDef methods[] = {
    {"select", select_columns, METH_VARARGS, "select(X, y, C): the columns that an L1 fit keeps"},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "lasso", .m_methods = methods};

PyMODINIT_FUNC PyInit_lasso(void) {
    logreg = logreg_c_import();
    return logreg == NULL ? NULL : PyModule_Create(&definition);
}
