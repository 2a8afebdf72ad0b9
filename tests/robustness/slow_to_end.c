/* A library that keeps the process alive for a while after all destructors, libomp's included. */
#include <stdlib.h>
#include <unistd.h>

static void linger(int status, void *unused) { usleep(50000); }

/* This comes before the C library registers the handler that runs the destructors. */
__attribute__((constructor)) static void arrange(void) { on_exit(linger, NULL); }
