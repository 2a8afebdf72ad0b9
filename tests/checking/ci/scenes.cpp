// Mistakes for the tests of how findings are listed, suppressed and stopped at. Each argument names a scene to run.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#ifdef MOVED
#line 500
#endif

constexpr int N = 63;

static double *mapped() {
  auto *data = static_cast<double *>(std::calloc(N + 1, sizeof(double)));
#pragma omp target enter data map(to : data[0 : N + 1])
  return data;
}

static double *stale() {
  double *data = mapped();
  for (int i = 0; i <= N; i++) data[i] = 2;
  return data;
}

static void release(double *data) {
#pragma omp target exit data map(release : data[0 : N + 1])
  std::free(data);
}

template <class Body> static double launch_one_of_a_librarys_many_parallel_loops(Body body) {
  double total = 0;
#pragma omp target map(tofrom : total) firstprivate(body)
  for (int i = 0; i < N; i++) total += body(i);
  return total;
}

static double pressure(const double *data) {
  return 1 + launch_one_of_a_librarys_many_parallel_loops([=](int i) { return data[i]; });
}

static double friction(const double *data) {
  return 2 + launch_one_of_a_librarys_many_parallel_loops([=](int i) { return -data[i]; });
}

static double sum(const double *data) {
  double total = 0;
#pragma omp target map(tofrom : total)
  for (int cell = 5; cell < N; cell++) {
    total += data[cell]; // the stale read
  }
  return total;
}

static double by_six_paths(const double *data) {
  double total = sum(data);
  total += sum(data);
  for (int i = 0; i < 3; i++) total += sum(data); // the commonest path
  total += sum(data);
  total += sum(data);
  return total + sum(data);
}

static void lose_result() {
  double result[N] = {};
#pragma omp target map(to : result)
  for (double &value : result) value = 1;
}

static void undo_change(int step) {
  int flag = 0;
#pragma omp target data map(tofrom : flag)
  flag = step;
}

static double follow_null(const double *nothing) {
  double value = 0;
#pragma omp target map(from : value) is_device_ptr(nothing)
  value = nothing[1]; // the fatal read
  return value;
}

static double play(const char *scene, double *one, double *other) {
  const char *rank = std::getenv("OMPI_COMM_WORLD_RANK");
  auto is = [=](const char *name) { return std::strcmp(scene, name) == 0; };
  double total = 0;
  if (is("launcher")) total += pressure(one) + friction(other);
  if (is("paths")) total += by_six_paths(one);
  if (is("one")) total += sum(one);
  if (is("other")) total += sum(other);
  if (is("lost") || (is("lost-on-1") && rank != nullptr && rank[0] == '1')) lose_result();
  if (is("undo")) undo_change(7);
  if (is("null")) total += follow_null(nullptr);
  return total;
}

int main(int count, char **scenes) {
  double *one = stale();
  double *other = stale();
  double total = 0;
  for (int i = 1; i < count; i++) total += play(scenes[i], one, other);
  release(one);
  release(other);
  std::printf("total %g\n", total);
}
