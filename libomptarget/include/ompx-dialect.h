/* An extension to OMPT: a tool chooses which form of the events it gets, whatever OFFLOAD_OMPT_DIALECT says.
 *
 * Look the entry point up with the function that the tool's initializer gets. Other runtimes give NULL.
 *
 *   ompx_set_dialect_t set_dialect = (ompx_set_dialect_t)lookup("ompx_set_dialect");
 */
#ifndef OMPX_DIALECT_H
#define OMPX_DIALECT_H

/* Call it in the initializer, before ompt_set_callback, with "complete", "6.0", "llvm" or "rocm". Gives 1, or 0 for
 * another name or a later call. */
typedef int (*ompx_set_dialect_t)(const char *name);

#endif
