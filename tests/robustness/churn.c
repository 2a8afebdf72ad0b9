/* Opens, uses and closes a library argv[2] times, while another thread offloads. Nothing may grow. */
#include "check.h"
#include <dirent.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_int is_done;

static void *offload_meanwhile(void *unused) {
  while (!is_done) {
    int value = 1;
#pragma omp target map(value)
    value++;
    EQUAL(value, 2);
  }
  return NULL;
}

typedef struct {
  long heap_bytes, mappings, files;
} footprint;

static footprint measure(void) {
  footprint now = {(long)mallinfo2().uordblks};
  FILE *maps = fopen("/proc/self/maps", "r");
  DIR *files = opendir("/proc/self/fd");
  if (!maps || !files) abort();
  for (int character; (character = fgetc(maps)) != EOF;) now.mappings += character == '\n';
  while (readdir(files)) now.files++;
  fclose(maps), closedir(files);
  return now;
}

static footprint after_rounds(const char *path, long rounds) {
  pthread_t other;
  is_done = 0;
  pthread_create(&other, NULL, offload_meanwhile, NULL);
  for (long round = 0; round < rounds; round++) {
    void *library = dlopen(path, RTLD_NOW);
    int value = 0;
    // The other thread may still have had it open, and then its variable goes on counting.
    if (round % 2) CHECK(((int (*)(int *))dlsym(library, "add_on_device"))(&value) >= 1 && value == 10);
    EQUAL(dlclose(library), 0);
  }
  is_done = 1;
  pthread_join(other, NULL);
  return measure();
}

int main(int argc, char **argv) {
  footprint early = after_rounds(argv[1], 50), late = after_rounds(argv[1], strtol(argv[2], NULL, 10));
  CHECK(late.heap_bytes - early.heap_bytes < 16000);
  printf("heap: %ld bytes more\n", late.heap_bytes - early.heap_bytes);
  CHECK(late.mappings - early.mappings < 8);
  EQUAL(late.files, early.files);
  return finish();
}
