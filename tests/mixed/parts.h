/* What the OpenACC half of the mixed program offers. Every array has this length. */
enum { LENGTH = 25 };

void openacc_add(int *data, int amount);
void openacc_hold(int *data);
void openacc_let_go(int *data);
void *openacc_address(int *data);
void openacc_choose(int device);
void openacc_shut_down(void);
