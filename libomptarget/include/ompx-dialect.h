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

/* "ompx_merge_endpoints": with 1, the runtime may report an allocation or a deletion that takes no time of its own,
 * such as one from its pool, by one ompt_callback_target_data_op_emi with ompt_scope_beginend. That has the arguments
 * of the end. All such allocations of a construct have been made when the first is reported, and so has the decision
 * for each of a run of such deletions. With 0, which is how a tool starts, each has a begin and an end. */
typedef void (*ompx_merge_endpoints_t)(int is_wanted);

#endif
