/* An extension to OMPT: which thread issued a `nowait` construct or an `_async` routine, whichever thread runs it.
 *
 * It works for gcc's code too, and for every tool, and a tool need not hear of the program's other tasks. Look the
 * entry points up with the function that the tool's initializer gets. Other runtimes give NULL.
 */
#ifndef OMPX_TARGET_TASKS_H
#define OMPX_TARGET_TASKS_H

#include <stdint.h>

/* It runs on the thread that meets the directive or calls the routine, before the task can start. No other task has the
 * same id, which is not 0. A task that stays on the host has no further event. */
typedef void (*ompx_target_task_callback_t)(uint64_t id);

/* "ompx_set_target_task_callback": replaces the calling tool's callback. NULL removes it. */
typedef void (*ompx_set_target_task_callback_t)(ompx_target_task_callback_t callback);

/* "ompx_get_target_task_id": call it inside a target, map, data operation or submit callback. Gives the id of the task
 * that the event belongs to, or 0 if the call was not deferred, as gcc's are not outside a parallel region. */
typedef uint64_t (*ompx_get_target_task_id_t)(void);

#endif
