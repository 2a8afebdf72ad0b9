/* Strided updates copy the elements that they name, and no others. */
#include "check.h"

enum { CELLS = 4 * 6 * 10 };

/* Checks that the host has the device's value, which is 1, exactly where `chosen` holds, and then resets it. */
#define EXPECT_ONLY(array, length, chosen)                                                                             \
  do {                                                                                                                 \
    int wrong = 0, *flat = (int *)(array);                                                                             \
    for (int i = 0; i < (length); i++) wrong += flat[i] != (chosen), flat[i] = 0;                                      \
    EQUAL(wrong, 0);                                                                                                   \
  } while (0)

static int line[20000], cube[4][6][10];
static struct {
  int tag, values[12];
} record;

int main(int argc, char **argv) {
  int three = argc + 2, *pointer = line;
#pragma omp target enter data map(alloc : line, cube, record)
#pragma omp target
  {
    for (int i = 0; i < 20000; i++) line[i] = 1;
    for (int i = 0; i < CELLS; i++) cube[i / 60][i / 10 % 6][i % 10] = 1;
    for (int i = 0; i < 12; i++) record.values[i] = 1;
  }
#pragma omp target update from(line[3 : 4 : 5])
  EXPECT_ONLY(line, 20000, i == 3 || i == 8 || i == 13 || i == 18);
#pragma omp target update from(pointer[1 : three : 2])
  EXPECT_ONLY(line, 20000, i == 1 || i == 3 || i == 5);
#pragma omp target update from(line[1 : 10000 : 2])
  EXPECT_ONLY(line, 20000, i % 2);
#pragma omp target update from(cube[1 : 2][2 : 3][4 : 5])
  EXPECT_ONLY(cube, CELLS,
              i / 60 >= 1 && i / 60 <= 2 && i / 10 % 6 >= 2 && i / 10 % 6 <= 4 && i % 10 >= 4 && i % 10 <= 8);
#pragma omp target update from(cube[1 : 2 : 2][4][1 : three : 3])
  EXPECT_ONLY(cube, CELLS, i / 60 % 2 && i / 10 % 6 == 4 && i % 10 % 3 == 1);
#pragma omp target update from(record.values[2 : 3 : 4])
  EXPECT_ONLY(record.values, 12, i % 4 == 2);

#pragma omp target update to(line[0 : 3 : 2])
#pragma omp target update from(line[0 : 6])
  EXPECT_ONLY(line, 6, i % 2);
  return finish();
}
