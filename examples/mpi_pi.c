/* A plain MPI program, which integrates 4 / (1 + x^2) to find pi. Preloading Sennit serves its collectives:
 *
 *   mpicc mpi_pi.c -o mpi_pi
 *   mpirun -n 4 -x LD_PRELOAD=PREFIX/lib/libsennit_mpi.so -x SENNIT_LOG=info ./mpi_pi
 */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  int strips = rank == 0 ? 1000000 : 0;
  MPI_Bcast(&strips, 1, MPI_INT, 0, MPI_COMM_WORLD);

  double share = 0, pi = 0;
  for (int i = rank; i < strips; i += size) {
    const double x = (i + 0.5) / strips;
    share += 4 / (1 + x * x) / strips;
  }
  MPI_Allreduce(&share, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

  const double error = pi - 3.141592653589793;
  const int right = error > -1e-9 && error < 1e-9;
  printf("rank %d of %d: pi is %.9f, which is %s\n", rank, size, pi, right ? "right" : "wrong");
  MPI_Finalize();
  return right ? 0 : 1;
}
