/* gcc's openacc.h, the routines of OpenACC 3.3 that it lacks, and this runtime's graphs. */
#ifndef OFFLOAD_OPENACC_H
#define OFFLOAD_OPENACC_H

#pragma GCC system_header
#include_next <openacc.h>

/* The type of the CPU devices, which have memory of their own. */
#define acc_device_cpu ((acc_device_t)3)
/* The queue that an async clause without an argument means when the program starts. */
#define acc_async_default (-3)
#define acc_property_shared_memory_support ((acc_device_property_t)3)

#ifdef __cplusplus
extern "C" {
#endif

void acc_init_device(int dev_num, acc_device_t dev_type) __GOACC_NOTHROW;
void acc_shutdown_device(int dev_num, acc_device_t dev_type) __GOACC_NOTHROW;

int acc_get_default_async(void) __GOACC_NOTHROW;
void acc_set_default_async(int async_arg) __GOACC_NOTHROW;

int acc_async_test_device(int wait_arg, int dev_num) __GOACC_NOTHROW;
int acc_async_test_all_device(int dev_num) __GOACC_NOTHROW;
void acc_wait_device(int wait_arg, int dev_num) __GOACC_NOTHROW;
void acc_wait_device_async(int wait_arg, int async_arg, int dev_num) __GOACC_NOTHROW;
void acc_wait_all_device(int dev_num) __GOACC_NOTHROW;
void acc_wait_all_device_async(int async_arg, int dev_num) __GOACC_NOTHROW;
int acc_wait_any(int count, int wait_arg[]) __GOACC_NOTHROW;
int acc_wait_any_device(int count, int wait_arg[], int dev_num) __GOACC_NOTHROW;

void acc_memcpy_device(void *dest, void *src, size_t bytes) __GOACC_NOTHROW;
void acc_memcpy_device_async(void *dest, void *src, size_t bytes, int async_arg) __GOACC_NOTHROW;
void acc_memcpy_d2d(void *dest, void *src, size_t bytes, int dev_num_dest, int dev_num_src) __GOACC_NOTHROW;
void acc_memcpy_d2d_async(void *dest, void *src, size_t bytes, int dev_num_dest, int dev_num_src,
                          int async_arg_src) __GOACC_NOTHROW;

typedef struct accx_graph *accx_graph_t;

/* From now on, the current device's queue keeps its work instead of running it. */
void accx_begin_graph(int async_arg) __GOACC_NOTHROW;
/* Gives that work, and makes the queue an ordinary one again. */
accx_graph_t accx_end_graph(int async_arg) __GOACC_NOTHROW;
/* Puts the work on any queue of the same device, after the graph's earlier replays. acc_async_sync waits for it. */
void accx_replay_graph(accx_graph_t graph, int async_arg) __GOACC_NOTHROW;
/* Waits for its replays. */
void accx_destroy_graph(accx_graph_t graph) __GOACC_NOTHROW;

#ifdef __cplusplus
}
#endif

#endif
