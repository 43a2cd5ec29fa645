/* A C program that embeds Python, and fits at three strengths of penalty on three threads. */
#include <logreg_c.h>

#include <pthread.h>
#include <stdio.h>

enum { N_ROWS = 12, N_FEATURES = 2, N_JOBS = 3 };

/* Made-up students: hours of study, hours of sleep, and whether they passed. */
static const double hours[N_ROWS][N_FEATURES] = {
    {1, 8}, {2, 5}, {2, 9}, {3, 6}, {4, 4}, {4, 8}, {5, 7}, {6, 4}, {6, 8}, {7, 5}, {8, 7}, {9, 6},
};
static const int32_t passed[N_ROWS] = {0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 1};
static const double newcomer[N_FEATURES] = {5, 8};

static const logreg_c_api *logreg;

typedef struct {
    double C, coef[N_FEATURES], intercept, probabilities[2];
    logreg_c_status status;
    logreg_c_report report;
} Job;

static void *run(void *argument) {
    Job *job = argument;
    logreg_c_matrix X = logreg_c_dense(N_ROWS, N_FEATURES, &hours[0][0]);
    logreg_c_matrix x = logreg_c_dense(1, N_FEATURES, newcomer);
    logreg_c_model model = {N_FEATURES, 2, job->coef, &job->intercept};
    logreg_c_options options = logreg_c_default_options();
    options.C = job->C;
    job->status = logreg->fit(&X, passed, NULL, NULL, &options, &model, &job->report);
    if (job->status == LOGREG_C_OK)
        job->status = logreg->predict_proba(&model, &x, NULL, job->probabilities, &job->report);
    return NULL;
}

int main(void) {
    Job jobs[N_JOBS] = {{.C = 0.1}, {.C = 1}, {.C = 10}};
    pthread_t threads[N_JOBS];
    int started = 0, failed = 0;

    Py_InitializeEx(0); /* 0 leaves this program's signal handlers alone */
    logreg = logreg_c_import();
    if (logreg == NULL) {
        PyErr_Print();
        return 1;
    }

    /* This thread holds the GIL. The others need it for moments, so it must let go to wait. */
    PyThreadState *saved = PyEval_SaveThread();
    while (started < N_JOBS && pthread_create(&threads[started], NULL, run, &jobs[started]) == 0)
        started++;
    for (int i = 0; i < started; i++) pthread_join(threads[i], NULL);
    PyEval_RestoreThread(saved);

    for (const Job *job = jobs; job < jobs + started; job++) {
        if (job->status == LOGREG_C_OK) {
            printf("C %g: coef %.17g %.17g, intercept %.17g, probability %.17g\n", job->C,
                   job->coef[0], job->coef[1], job->intercept, job->probabilities[1]);
        } else {
            fprintf(stderr, "C %g: %s\n", job->C, job->report.message);
            failed = 1;
        }
    }
    return Py_FinalizeEx() < 0 || failed || started < N_JOBS;
}
