// A tiny language for vectors of doubles, as its users see it.
#pragma once
#include <stddef.h>

// `kernels` is the path of kernels.c, built as a shared library.
void vectors_start(const char *kernels);
void vectors_scale(double *vector, size_t length, const char *name, double factor);
void vectors_stop(void);
