/* What gcc has gained since 12. */
#pragma omp requires reverse_offload
#include "check.h"

static int where(void) { return omp_get_device_num(); }
#pragma omp declare target enter(where) indirect

static void iterators(void) {
  int first[2] = {1, 2}, second[2] = {3, 4}, *rows[2] = {first, second}, **matrix = rows, after = 0;
#pragma omp target enter data map(to : matrix[0 : 2])
#pragma omp target map(iterator(i = 0 : 2), to : matrix[i][0 : 2]) map(from : after)
  after = matrix[0][1]++ * matrix[1][1]++;
  EQUAL(after, 8), EQUAL(second[1], 4);
#pragma omp target enter data map(iterator(i = 0 : 2), to : matrix[i][0 : 2])
#pragma omp target map(present, alloc : matrix[0 : 2])
  matrix[1][0] = 9;
#pragma omp target update from(iterator(i = 0 : 2) : matrix[i][0 : 2])
  EQUAL(second[0], 9);
#pragma omp target exit data map(iterator(i = 0 : 2), release : matrix[i][0 : 2])
#pragma omp target exit data map(release : matrix[0 : 2])
  CHECK(!PRESENT(first) && !PRESENT(second) && !PRESENT(rows));
}

static void reverse_offload(void) {
  int mapped[2] = {1, 1}, seen = 0, places = 0;
#pragma omp target map(to : mapped) map(from : seen, places)
  {
    int in = 5, out = 0;
    mapped[0] = 2;
#pragma omp target device(ancestor : 1) map(always, to : mapped[0 : 1]) map(to : in) map(from : out)
    mapped[0] += in++, out = where();
    seen = 10 * mapped[0] + in, places = 10 * out + where();
  }
  EQUAL(mapped[0], 7), EQUAL(seen, 25), EQUAL(places, 10 * HOST);
}

static void asynchronous_copies(void) {
  int source = 0, result = 0, *memory = omp_target_alloc(sizeof source, omp_default_device);
  omp_depend_t order[2];
#pragma omp depobj(order[0]) depend(in : source)
#pragma omp depobj(order[1]) depend(inout : result)
#pragma omp parallel num_threads(1)
  {
#pragma omp task depend(out : source) shared(source)
    source = 6;
    omp_target_memcpy_async(memory, &source, sizeof source, 0, 0, 0, omp_initial_device, 2, order);
    omp_target_memcpy_async(&result, memory, sizeof source, 0, 0, omp_initial_device, 0, 1, &order[1]);
#pragma omp taskwait depend(in : result)
    EQUAL(result, 6);
  }
  omp_target_free(memory, 0);
}

static void deep_reverse_offload(void) {
#pragma omp target
  {
    struct {
      int first, second;
    } own = {0};
#pragma omp target device(ancestor : 1) map(own.second)
    own.second++;
  }
}

int main(int count, char **) {
  if (count > 1) deep_reverse_offload();
  iterators(), reverse_offload(), asynchronous_copies();

  int (*function)(void) = where, number = -1;
#pragma omp target device(2) map(from : number)
  number = function();
  EQUAL(number, 2);
  omp_set_default_device(omp_initial_device);
#pragma omp target map(from : number)
  number = omp_get_device_num();
  EQUAL(number, HOST), EQUAL(omp_get_default_device(), omp_initial_device);
  omp_set_default_device(0);
  EQUAL(omp_get_device_from_uid(omp_get_uid_from_device(1)), 1);
  EQUAL(omp_get_device_from_uid("none"), omp_invalid_device);

  omp_interop_t object = omp_interop_none;
#pragma omp interop init(targetsync : object) device(1)
  EQUAL(omp_get_interop_int(object, omp_ipr_device_num, NULL), 1);
#pragma omp interop use(object)
#pragma omp interop destroy(object)
  CHECK(object == omp_interop_none);
  return finish();
}
