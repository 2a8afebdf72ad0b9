#include "twins.h"
#include <thread>
#include <vector>

namespace {

constexpr int N = 100;

template <typename T> struct Field {
  std::vector<T> storage = std::vector<T>(N + 1, 1);
  T *values = storage.data();
  T factor = 2;

  void scale() {
#pragma omp target map(to : factor) EITHER(map(to : values), map(values[0 : N])) // unattached
    for (int i = 0; i < N; i++) values[i] *= factor;
  }
};

// Runs `work` on three threads, each with a vector of its own.
template <typename Work> int in_threads(Work work) {
  std::vector<std::vector<float>> vectors(3, std::vector<float>(N + 1, 1));
  std::vector<std::thread> threads;
  threads.reserve(vectors.size());
  for (auto &vector : vectors) threads.emplace_back(work, vector.data());
  for (auto &thread : threads) thread.join();
  return vectors[0][7] == 2 && vectors[2][7] == 2;
}

int unmapped() {
  std::vector<float> vector(N, 1);
  float *data = vector.data();
#pragma omp target teams distribute parallel for EITHER(, map(data[0 : N])) // unmapped
  for (int i = 0; i < N; i++) data[i] = 2;
  return vector[7] == 2;
}

int unattached() {
  Field<float> field;
  field.scale();
  return field.storage[7] == 2;
}

int outside() {
  return in_threads([](float *data) {
#pragma omp target map(data[0 : EITHER(N, N + 1)]) // outside
    for (int i = 0; i <= N; i++) data[i] = 2;
  });
}

struct Resident {
  float *data;
  explicit Resident(float *data) : data(data) {
#pragma omp target enter data map(to : data[0 : N]) // left
  }
  Resident(const Resident &) = delete;
  ~Resident() {
    float *data = this->data;
#pragma omp target exit data map(from : data[0 : N]) // overwritten
  }
};

int released() {
  std::vector<float> vector(N, 1);
  float *data = vector.data();
  {
    EITHER(Resident{data}, const Resident resident{data});
#pragma omp target // released
    data[7] = 2;
  }
  return vector[7] == 2;
}

int unwritten() {
  return in_threads([](float *data) {
#pragma omp target map(EITHER(from, tofrom) : data[0 : N]) // unwritten
    for (int i = 0; i < N; i++) data[i] += 1;
  });
}

int stale() {
  return in_threads([](float *data) {
    struct {
      float factor = 1;
    } settings;
#pragma omp target data map(to : settings)
    {
      settings.factor = 2;
#pragma omp target update to(settings) if (EITHER(0, 1))
#pragma omp target map(data[0 : N]) nowait // stale
      for (int i = 0; i < N; i++) data[i] *= settings.factor;
#pragma omp taskwait
    }
  });
}

int overwritten() {
  return in_threads([](float *data) {
    const Resident resident{data};
    data[7] = 2;
#pragma omp target update to(data[7 : 1]) if (EITHER(0, 1))
  });
}

int partly_written() {
  return in_threads([](float *data) {
#pragma omp target map(EITHER(from, tofrom) : data[0 : N]) // partly_written
    data[7] = 2;
  });
}

int discarded() {
  return in_threads([](float *data) {
#pragma omp target map(EITHER(to, tofrom) : data[0 : N]) // discarded
    data[7] = 2;
  });
}

int left() {
  static float data[N];
  static const Resident *resident = new Resident{data};
  EITHER((void)resident, delete resident);
  return 1;
}

} // namespace

int main(int argc, char **argv) {
  const scene scenes[] = {SCENE(unmapped),  SCENE(unattached), SCENE(outside),     SCENE(released),
                          SCENE(unwritten), SCENE(stale),      SCENE(overwritten), SCENE(partly_written),
                          SCENE(discarded), SCENE(left)};
  return play(scenes, sizeof scenes / sizeof *scenes, argv[argc - 1]);
}
