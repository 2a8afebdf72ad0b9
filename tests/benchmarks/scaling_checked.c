/* Like scaling.c, for `offload check`. The arguments are a workload and a size. */
#include "measure.h"

typedef struct {
  long *table, length, value;
} cell;

#pragma omp declare mapper(cell one) map(one, one.table[0 : one.length])

/* All the structs point to one table, which grows with their number. */
static void shared_table(long count) {
  long *table = calloc(count, sizeof *table);
  cell *cells = calloc(count, sizeof *cells);
  for (long i = 0; i < count; i++) cells[i] = (cell){table, count, 0}, table[i] = i;
#pragma omp target map(cells[0 : count])
  for (long i = 0; i < count; i++) cells[i].value = cells[i].table[i];
  require(cells[count - 1].value == count - 1, "the last value");
  free(cells);
  free(table);
}

/* Each kernel has a page of one mapped array. */
static void sections(long count) {
  enum { PAGE_WORDS = 512 };
  long *all = calloc(count * PAGE_WORDS, sizeof *all);
#pragma omp target data map(all[0 : count * PAGE_WORDS])
  for (long i = 0; i < count; i++) {
    long *section = all + i * PAGE_WORDS;
#pragma omp target map(section[0 : PAGE_WORDS])
    section[0]++;
  }
  require(all[(count - 1) * PAGE_WORDS] == 1, "the last section");
  free(all);
}

int main(int argc, char **argv) {
  require(argc == 3, "the arguments");
  // The helper process starts here.
#pragma omp target
  {
  }
  double start = now();
  (strcmp(argv[1], "sections") == 0 ? sections : shared_table)(strtol(argv[2], NULL, 10));
  report("__tgt_target_kernel", now() - start);
  return 0;
}
