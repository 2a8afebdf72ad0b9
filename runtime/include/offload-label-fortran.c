// The routines of offload-label.inc, for a Fortran program that is linked to another runtime. They do nothing there,
// and still give labels when the program runs on this one.

#include "offload-label.h"

void offload_label_(const void *array, const size_t *bytes, const char *text, size_t length) {
  offload_try_label(array, *bytes, text, length);
}

void offload_label_address_(const void *const *start, const size_t *bytes, const char *text, size_t length) {
  offload_label_(*start, bytes, text, length);
}
