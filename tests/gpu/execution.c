/* Launches a kernel of execution.ptx through CUDA's driver, and prints what comes of it.
 *
 * The arguments are the image, the kernel, the memory that its two words are in, and any of these steps:
 * `limits` raises the stack and the heap, `cramp` shrinks the buffer of `printf`, `blocks` launches eight, `answer`
 * releases the kernel `waits`, and `resize` sets the heap's size afterwards.
 */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MUST(call) must(call, #call)

static char **arguments;
static CUmodule module;

static void must(CUresult status, const char *call) {
  if (status != CUDA_SUCCESS) printf("%s returned %d\n", call, status), exit(1);
}

static int wants(const char *word) {
  for (char **argument = arguments + 3; *argument; argument++)
    if (strcmp(*argument, word) == 0) return 1;
  return 0;
}

static void load(const char *path) {
  static char image[1 << 20];
  FILE *file = fopen(path, "rb");
  if (!file || fread(image, 1, sizeof image - 1, file) == 0) exit(2);
  fclose(file);
  MUST(cuModuleLoadData(&module, image));
}

static CUdeviceptr allocate(void) {
  static long ordinary[2];
  CUdeviceptr words = (CUdeviceptr)ordinary;
  if (wants("device") || wants("freed") || wants("beyond")) MUST(cuMemAlloc(&words, sizeof ordinary));
  if (wants("managed")) MUST(cuMemAllocManaged(&words, sizeof ordinary, CU_MEM_ATTACH_GLOBAL));
  if (wants("pinned")) MUST(cuMemAllocHost((void **)&words, sizeof ordinary));
  if (wants("registered")) MUST(cuMemHostRegister(ordinary, sizeof ordinary, CU_MEMHOSTREGISTER_DEVICEMAP));
  if (!wants("ordinary") && !wants("registered")) MUST(cuMemcpy(words, (CUdeviceptr)ordinary, sizeof ordinary));
  if (wants("freed")) MUST(cuMemFree(words));
  return wants("beyond") ? words + sizeof ordinary : words;
}

static CUstream launch(const char *name, CUdeviceptr words) {
  CUstream stream;
  CUfunction kernel;
  MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  MUST(cuModuleGetFunction(&kernel, module, name));
  MUST(cuLaunchKernel(kernel, wants("blocks") ? 8 : 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&words}, NULL));
  return stream;
}

/* The host sees the kernel start without waiting for it, and a kernel on another stream ends its wait. */
static void answer(CUdeviceptr words) {
  while (((volatile long *)words)[1] == 0) usleep(1000); /* NOLINT(performance-no-int-to-ptr) */
  MUST(cuStreamSynchronize(launch("stores", words)));
}

int main(int argc, char **argv) {
  CUcontext context;
  CUfunction unused;
  arguments = argv;
  MUST(cuInit(0));
  MUST(cuDevicePrimaryCtxRetain(&context, 0));
  MUST(cuCtxSetCurrent(context));
  if (wants("limits")) {
    MUST(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 32 << 10));
    MUST(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 32 << 20));
  }
  if (wants("cramp")) MUST(cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, 4));
  load(argv[1]);
  /* The driver loads a kernel at its first use, and waits for running ones to do so. */
  MUST(cuModuleGetFunction(&unused, module, "stores"));
  CUdeviceptr words = allocate();
  CUstream stream = launch(argv[2], words);
  if (wants("answer")) answer(words);
  while (cuStreamQuery(stream) == CUDA_ERROR_NOT_READY) continue;
  puts("ended");
  CUresult status = cuStreamSynchronize(stream);
  if (wants("resize")) MUST(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 64 << 20));
  long word = 0;
  CUresult later = cuMemcpy((CUdeviceptr)&word, words, sizeof word);
  printf("status %d, then %d, word %ld\n", status, later, word);
}
