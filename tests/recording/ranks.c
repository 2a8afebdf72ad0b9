/* Rank r runs r + 1 kernels on its default device, after the rank before it has finished. */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int rank, ranks, device = -1;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int turn = 0; turn < ranks; turn++) {
    for (int i = 0; turn == rank && i <= rank; i++) {
#pragma omp target map(from : device)
      device = omp_get_device_num();
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  printf("rank %d used device %d\n", rank, device);
  return MPI_Finalize();
}
