/* Lets one program be built for OpenMP and for OpenACC. Each directive is on the line of its macro.
 *
 * A comment that starts with "finds" lists the advice for its line, for each thread: the variable, and how often each
 * kind is found. Given the argument "mended", a program does the same work and gets no advice. */
#pragma once
#include "check.h"
#include <pthread.h>

#define DIRECTIVE(...) _Pragma(#__VA_ARGS__)

#ifdef _OPENACC
#define KERNEL(...) DIRECTIVE(acc parallel loop __VA_ARGS__)
#define ENTER(...) DIRECTIVE(acc enter data __VA_ARGS__)
#define EXIT(...) DIRECTIVE(acc exit data __VA_ARGS__)
#define UPLOAD(...) DIRECTIVE(acc update device(__VA_ARGS__))
#define DOWNLOAD(...) DIRECTIVE(acc update self(__VA_ARGS__))
#define TO(...) copyin(__VA_ARGS__)
#define FROM(...) copyout(__VA_ARGS__)
#define TOFROM(...) copy(__VA_ARGS__)
#define ALLOC(...) create(__VA_ARGS__)
#define RELEASE(...) delete (__VA_ARGS__)
#else
#define KERNEL(...) DIRECTIVE(omp target __VA_ARGS__)
#define ENTER(...) DIRECTIVE(omp target enter data __VA_ARGS__)
#define EXIT(...) DIRECTIVE(omp target exit data __VA_ARGS__)
#define UPLOAD(...) DIRECTIVE(omp target update to(__VA_ARGS__))
#define DOWNLOAD(...) DIRECTIVE(omp target update from(__VA_ARGS__))
#define TO(...) map(to : __VA_ARGS__)
#define FROM(...) map(from : __VA_ARGS__)
#define TOFROM(...) map(tofrom : __VA_ARGS__)
#define ALLOC(...) map(alloc : __VA_ARGS__)
#define RELEASE(...) map(release : __VA_ARGS__)
#endif

enum { N = 256, ROUNDS = 4, MAX_THREADS = 3 }; // NOLINT(performance-enum-size): C has no base types

static int is_mended, threads;
static pthread_barrier_t barrier;

/* The arguments are "faulty" or "mended", and the number of threads. */
static inline void start(char **argv) {
  is_mended = strcmp(argv[1], "mended") == 0;
  threads = (int)strtol(argv[2], NULL, 10);
  pthread_barrier_init(&barrier, NULL, threads);
}

/* Any thread's kernel counts as a use of all that is on the device, so the threads keep in step. */
static inline void meet(void) { pthread_barrier_wait(&barrier); }
