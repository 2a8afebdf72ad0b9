// Names a buffer for tools. Reports and logs then show the label in place of a list item such as `p[0:n]`.
//
// A program that uses this header still links and runs on any other runtime, where a label does nothing.

#ifndef OFFLOAD_LABEL_H
#define OFFLOAD_LABEL_H

#include <stddef.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

// Like offload_label, for a text with `length` bytes. It is null on other runtimes.
__attribute__((weak)) void offload_set_label(const void *start, size_t bytes, const char *text, size_t length);

// Calls it unless it is null.
static inline void offload_try_label(const void *start, size_t bytes, const char *text, size_t length) {
  void (*set)(const void *, size_t, const char *, size_t);
#if defined(__x86_64__) && !defined(__PIC__)
  // The linker would fix an absolute address as null for good. The loader fills in this one.
  __asm__(".weak offload_set_label\n\t"
          "{movq offload_set_label@GOTPCREL(%%rip), %0|mov %0, QWORD PTR offload_set_label@GOTPCREL[rip]}"
          : "=r"(set));
#elif defined(__aarch64__) && !defined(__PIC__)
  __asm__(".weak offload_set_label\n\t"
          "adrp %0, :got:offload_set_label\n\t"
          "ldr %0, [%0, :got_lo12:offload_set_label]"
          : "=r"(set));
#else
  set = offload_set_label;
#endif
  if (set) set(start, bytes, text, length);
}

// Gives a copy of `text` to each later operation that lies inside these bytes of host or device memory. Any label that
// overlaps them ends, so a null or empty text removes one. A label also ends when its memory is freed.
static inline void offload_label(const void *start, size_t bytes, const char *text) {
  offload_try_label(start, bytes, text, text ? strlen(text) : 0);
}

#ifdef __cplusplus
}
#endif

#endif
