/* Copies of many rows. Each must change its own bytes and no others. The argument, if any, is the number of rows. */
#include "calls.h"

enum { MAX_ROWS = 1000, PLANE = 10, WIDTH = 300, ALL = (MAX_ROWS + MAX_ROWS / 4) * WIDTH };
static int grid[MAX_ROWS + MAX_ROWS / 4][WIDTH], other[ALL], *const flat = &grid[0][0];
static int *mapped, *allocated;
static size_t rows = MAX_ROWS;

/* Which elements a copy takes. */
static struct {
  size_t planes, height, first, width, step;
} shape;

static int is_taken(size_t index) {
  size_t row = index / WIDTH, column = index % WIDTH - shape.first, plane = shape.height + 2;
  return row / plane < shape.planes && row % plane < shape.height && column < shape.width * shape.step &&
         column % shape.step == 0;
}

static void copy_rectangle(int *to, int *from, int to_device, int from_device) {
  size_t volume[] = {shape.planes, shape.height, shape.width}, offsets[] = {0, 0, shape.first};
  size_t dimensions[] = {shape.planes, shape.height + 2, WIDTH};
  EQUAL(omp_target_memcpy_rect(to, from, sizeof(int), 3, volume, offsets, offsets, dimensions, dimensions, to_device,
                               from_device),
        0);
}

static void rectangle_up(void) { copy_rectangle(mapped, flat, 0, HOST); }
static void rectangle_down(void) { copy_rectangle(flat, mapped, HOST, 0); }
static void rectangle_within(void) { copy_rectangle(allocated, mapped, 0, 0); }

static void update_up(void) {
#pragma omp target update to(grid[0 : rows][5 : 3])
}

static void update_down(void) {
#pragma omp target update from(grid[0 : rows][5 : 3])
}

static void elements_up(void) {
#pragma omp target update to(grid[0 : rows / 100][0 : 100 : 3])
}

static void elements_down(void) {
#pragma omp target update from(grid[0 : rows / 100][0 : 100 : 3])
}

static void edges_up(void) {
#pragma omp target update to(grid[0 : rows][1 : 2 : 293])
}

static void edges_down(void) {
#pragma omp target update from(grid[0 : rows][1 : 2 : 293])
}

static void set(int *host, int *device, int sign) {
  for (int i = 0; i < ALL; i++) host[i] = sign * (i + 1);
  if (device) omp_target_memcpy(device, host, sizeof grid, 0, 0, 0, HOST);
}

/* The source is positive, and the destination negative. A null pointer stands for the host's array. */
static void check(const char *name, void (*copy)(void), int *to, int *from) {
  set(to ? other : flat, to, -1), set(from ? other : flat, from, 1);
  mark(name), copy(), mark("");
  if (to) omp_target_memcpy(flat, to, sizeof grid, 0, 0, HOST, 0);
  int wrong = 0;
  for (int i = 0; i < ALL; i++) wrong += flat[i] != (is_taken(i) ? i + 1 : -i - 1);
  if (wrong) printf("%s: ", name);
  EQUAL(wrong, 0);
}

static void check_rectangles(const char *name, size_t planes, size_t width) {
  char names[3][32];
  const char *directions[] = {"up", "down", "within"};
  for (int i = 0; i < 3; i++) snprintf(names[i], sizeof names[i], "%s %s", name, directions[i]);
  shape = (typeof(shape)){planes, rows / planes, 7, width, 1};
  check(names[0], rectangle_up, mapped, NULL);
  check(names[1], rectangle_down, NULL, mapped);
  check(names[2], rectangle_within, allocated, mapped);
}

int main(int argc, char **argv) {
  if (argc > 1) rows = strtoul(argv[1], NULL, 10);
#pragma omp target enter data map(alloc : grid)
  mapped = omp_get_mapped_ptr(grid, 0), allocated = omp_target_alloc(sizeof grid, 0);
  /* It leaves out what only the first small copy needs. */
  omp_target_memcpy(allocated, flat, 1, 0, 0, 0, HOST);

  shape = (typeof(shape)){1, rows, 5, 3, 1};
  check("update up", update_up, mapped, NULL);
  check("update down", update_down, NULL, mapped);
  shape = (typeof(shape)){1, rows / 100, 0, 100, 3};
  check("elements up", elements_up, mapped, NULL);
  check("elements down", elements_down, NULL, mapped);
  shape = (typeof(shape)){1, rows, 1, 2, 293};
  check("edges up", edges_up, mapped, NULL);
  check("edges down", edges_down, NULL, mapped);
  check_rectangles("narrow", 1, 2);
  check_rectangles("wide", 1, 280);
  check_rectangles("planes", rows / PLANE, 2);
  check_rectangles("wide planes", rows / PLANE, 280);
  return finish();
}
