// A library that is opened with RTLD_DEEPBIND, and so calls the C library's own `realloc`.
#include <stdlib.h>

void *resize(void *block, size_t bytes) { return realloc(block, bytes); }
