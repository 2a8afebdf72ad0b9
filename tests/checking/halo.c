// Two ranks exchange halos, small and large. The argument names a mistake to make.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *mistake = "";

static int exchange(int count, int rank) {
  // The row after the halo is newer on the device all along, and shares a page with it.
  double *edge = calloc(count + 8, sizeof(double)), *ghost = calloc(count, sizeof(double)), sum = 0;
#pragma omp target data map(alloc : edge[0 : count + 8], ghost[0 : count])
  for (int step = 1; step <= 3; step++) {
#pragma omp target nowait depend(inout : rank)
    for (int i = 0; i < count + 8; i++) edge[i] = step + rank;
    if (strcmp(mistake, "update") != 0) {
#pragma omp target update from(edge[0 : count]) nowait depend(inout : rank)
    }
    if (strcmp(mistake, "wait") != 0) {
#pragma omp taskwait
    }
    MPI_Request request;
    MPI_Isend(edge, count, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &request); // send
    MPI_Recv(ghost, count, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
#pragma omp taskwait
#pragma omp target map(always, to : ghost[0 : count]) map(tofrom : sum)
    for (int i = 0; i < count; i++) sum += ghost[i];
  }
  free(edge);
  free(ghost);
  return sum == (6.0 + 3 * (1 - rank)) * count;
}

// The other rank puts zeros, which the host's copy has already, and then the root broadcasts what its device has.
static int share(int rank) {
  enum { COUNT = 30000 };
  double *data = calloc(COUNT, sizeof(double)), *zeros = calloc(COUNT, sizeof(double)), seen = 0;
  MPI_Win window;
  MPI_Win_create(data, COUNT * sizeof(double), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
#pragma omp target data map(tofrom : data[0 : COUNT], zeros[0 : COUNT])
  {
#pragma omp target
    for (int i = 0; i < COUNT; i++) data[i] = 1;
    MPI_Win_fence(0, window);
    MPI_Put(zeros, COUNT, MPI_DOUBLE, 1 - rank, 0, COUNT, MPI_DOUBLE, window);
    MPI_Win_fence(0, window);
    seen = ((volatile double *)data)[COUNT / 2];
#pragma omp target
    for (int i = 0; i < COUNT; i++) zeros[i] = 2;
    if (strcmp(mistake, "broadcast") != 0) {
#pragma omp target update from(zeros[0 : COUNT]) if (rank == 0)
    }
    MPI_Bcast(zeros, COUNT, MPI_DOUBLE, 0, MPI_COMM_WORLD); // broadcast
#pragma omp target update to(zeros[0 : COUNT])
  }
  MPI_Win_free(&window);
  seen += zeros[COUNT - 1];
  free(data);
  free(zeros);
  return seen == 2;
}

int main(int count, char **arguments) {
  int rank;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (count > 1) mistake = arguments[1];
  puts(exchange(20, rank) + exchange(30001, rank) + share(rank) == 3 ? "right" : "wrong");
  return MPI_Finalize();
}
