/* An extension to OMPT: which variable, kernel and line the current event is about.
 *
 * Look the entry point up with the function that ompt_callback_device_initialize gets. Other runtimes give NULL.
 *
 *   ompx_get_source_info_t get = (ompx_get_source_info_t)lookup("ompx_get_source_info");
 */
#ifndef OMPX_SOURCE_INFO_H
#define OMPX_SOURCE_INFO_H

#include <stddef.h>

/* What is not known is NULL or 0; all but the kernel need a program compiled with -g. The strings last as long as the
 * process, and equal strings have the same address. Later releases only add members at the end. */
typedef struct ompx_source_info_t {
  const char *variable;    /* of a data operation: the data's label, or the list item as written */
  const char *declared_at; /* that variable's "file:line"; a label has none */
  const char *kernel;      /* of a kernel submission: its symbol */
  const char *file;        /* the construct's place */
  const char *function;
  unsigned line;
  unsigned column;
} ompx_source_info_t;

/* Call it inside a target, map, data operation or submit callback, with sizeof *info. Gives 1 after filling *info in,
 * and 0 if the thread is in no construct or device routine. */
typedef int (*ompx_get_source_info_t)(ompx_source_info_t *info, size_t size);

/* "ompx_get_launch_geometry": call it inside a submit callback. Gives 1 after filling both in, and 0 anywhere else. On
 * a GPU they are the launch's real grid and block. On a CPU device they are the teams and the thread limit that the
 * construct asks for, and 0 where it leaves the choice open. */
typedef int (*ompx_get_launch_geometry_t)(unsigned grid[3], unsigned block[3]);

/* "ompx_get_device_index": the position of an ompt_device_t among the devices of its kind, which is the first word of
 * its type. That is also its OpenACC device number. */
typedef int (*ompx_get_device_index_t)(void *device);

#endif
