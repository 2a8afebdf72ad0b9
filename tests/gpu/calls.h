/* Brackets constructs in the double's log, so that a test can count their calls to the driver. */
#ifndef CALLS_H
#define CALLS_H

#include "check.h"

#ifdef OPENS_LIBRARIES
/* As a program with MPI does, so that it could call the driver itself. */
void *open_library(const char *name) { return dlopen(name, RTLD_NOW); }
#endif

static inline void mark(const char *name) {
  const char *path = getenv("DOUBLE_LOG");
  FILE *log = path ? fopen(path, "a") : NULL;
  if (log) fprintf(log, "{\"mark\": \"%s\"}\n", name), fclose(log);
}

/* The first run fills the pools. */
static inline void measure(const char *name, void (*construct)(void)) {
  construct();
  mark(name);
  construct();
  mark("");
}

#define MEASURE(construct) measure(#construct, construct)

#endif
