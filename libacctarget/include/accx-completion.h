/* An extension to OpenACC's profiling interface: when a device really ran a kernel or made a copy.
 *
 * Look the entry points up with the function that acc_register_library gets. Other runtimes give NULL.
 *
 *   accx_register_completion_t watch = (accx_register_completion_t)lookup("accx_register_completion");
 */
#ifndef ACCX_COMPLETION_H
#define ACCX_COMPLETION_H

#include <stdint.h>

/* `event` is the acc_ev_enqueue_launch_start, _upload_start or _download_start that announced the work, and the times
 * are nanoseconds of CLOCK_MONOTONIC. It runs on any thread, perhaps before the matching end event, and always before
 * the device's shutdown ends. It must not call the runtime. */
typedef void (*accx_completion_t)(int event, int device_number, uint64_t id, uint64_t start, uint64_t end);

/* Has `callback` told of all work that later calls enqueue. Gives 0 if there are 8 such callbacks already. */
typedef int (*accx_register_completion_t)(accx_completion_t callback);

/* Call it inside an acc_ev_enqueue_* callback. Gives the id that the work's completion will have, which no other work
 * has, or 0 if there will be none. */
typedef uint64_t (*accx_get_operation_id_t)(void);

#endif
