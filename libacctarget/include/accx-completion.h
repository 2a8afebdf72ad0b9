/* An extension to OpenACC's profiling interface: when a device really ran a kernel, made a copy or freed memory, and
 * what a kernel was launched with.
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

/* "accx_register_release_completion": like accx_register_completion, for each acc_ev_free of a call with `async`. The
 * callback gets that event. Both its times are the moment at which the queue reached the release, until which the
 * memory was in use. */
typedef int (*accx_register_release_completion_t)(accx_completion_t callback);

/* "accx_get_release_id": like accx_get_operation_id, inside an acc_ev_free callback. */
typedef uint64_t (*accx_get_release_id_t)(void);

/* "accx_get_launch_geometry": call it inside an acc_ev_enqueue_launch_start callback. Gives 1 after filling both in,
 * and 0 outside one. The gangs are first in `grid`; the vector length is first in `block`, and the workers second. On a
 * GPU they are the launch's real sizes. On a CPU device they are those that the construct asks for, and 0 where it
 * leaves the choice open, for which the event itself says 1. gcc passes no constant size for a CPU device. */
typedef int (*accx_get_launch_geometry_t)(unsigned grid[3], unsigned block[3]);

#endif
