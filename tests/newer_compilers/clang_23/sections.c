/* Strided updates whose encodings differ between clang 22 and 23. It is built as one object for each FUNCTION. */
#include "check.h"

enum { ROWS = 6, COLUMNS = 8 };

/* Sends ones to a device copy of zeros, and checks that they arrive exactly where `chosen` holds. */
#define TRY(type, section, chosen)                                                                                     \
  do {                                                                                                                 \
    type m[ROWS][COLUMNS] = {0}, *flat = m[0];                                                                         \
    DIRECTIVE(omp target data map(m)) {                                                                                \
      for (int at = 0; at < ROWS * COLUMNS; at++) flat[at] = 1;                                                        \
      DIRECTIVE(omp target update to(section))                                                                         \
    }                                                                                                                  \
    for (int i = 0; i < ROWS; i++)                                                                                     \
      for (int j = 0; j < COLUMNS; j++) wrong += m[i][j] != (chosen);                                                  \
  } while (0)
#define DIRECTIVE(text) _Pragma(#text)

/* Gives the number of wrong elements. Both compilers' encodings of the "ambiguous" scenes fit the other's too. */
int FUNCTION(const char *scene, int two) {
  int wrong = 0;
  if (strcmp(scene, "ambiguous offset") == 0) {
    TRY(char, m [1:2:2] [3:2:2], (i == 1 || i == 3) && (j == 3 || j == 5));
  } else if (strcmp(scene, "ambiguous length") == 0) {
    TRY(char, m [1:2:2] [0:two], (i == 1 || i == 3) && j < 2);
  } else {
    TRY(char, m [0:2:2] [3:2:2], (i == 0 || i == 2) && (j == 3 || j == 5));
    TRY(char, flat [9:two:3], i == 1 && (j == 1 || j == 4));
    TRY(int, m [1:2:2] [3:2:2], (i == 1 || i == 3) && (j == 3 || j == 5));
    TRY(int, flat [9:two:3], i == 1 && (j == 1 || j == 4));
    TRY(double, m [2:1] [1:two:4], i == 2 && j % 4 == 1);
    TRY(short, m [1:2:3], i == 1 || i == 4);
#if __clang_major__ >= 23
    TRY(int, m [1:two:two + 1] [2:3:two], (i == 1 || i == 4) && j >= 2 && j % 2 == 0);
#endif
  }
  return wrong;
}
