/* What the OpenACC half of the mixed program offers. Every array has this length. */
enum { LENGTH = 25 };

void openacc_add(int *data, int amount);
void openacc_hold(int *data);
void openacc_let_go(int *data);
void *openacc_address(int *data);
void openacc_choose(int device);
void openacc_shut_down(void);
/* Gives `data` a device copy in memory from acc_malloc, and returns that memory. */
void *openacc_map(int *data);
void openacc_unmap_and_free(int *data, void *memory);
