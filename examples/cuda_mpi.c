/* MPI starts a process for each GPU and introduces them; Sennit then sums a vector over their GPUs.
 *
 *   nvcc -ccbin mpicc -cudart shared cuda_mpi.c $(pkg-config --cflags --libs sennit) -o cuda_mpi
 *   mpirun -n 4 ./cuda_mpi
 */
#include <cuda_runtime_api.h>
#include <mpi.h>
#include <sennit/sennit.h>
#include <stdio.h>

enum { COUNT = 1000 };

static void check(sennit_status status) {
  if (status == SENNIT_SUCCESS) return;
  fprintf(stderr, "%s\n", sennit_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check_cuda(cudaError_t result) {
  if (result == cudaSuccess) return;
  fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(result));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char** argv) {
  int rank, size, gpus;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  check_cuda(cudaGetDeviceCount(&gpus));
  check_cuda(cudaSetDevice(rank % gpus));

  sennit_unique_id id;
  if (rank == 0) check(sennit_get_unique_id(&id));
  MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
  sennit_comm comm;
  check(sennit_comm_init_rank(&comm, size, id, rank, NULL));
  check(sennit_comm_attach_cuda(comm, rank % gpus)); /* optional: connects now, and not in the first call */

  float values[COUNT];
  for (int i = 0; i < COUNT; ++i) values[i] = (float)(rank + i);
  cudaStream_t stream;
  void* data;
  check_cuda(cudaStreamCreate(&stream));
  check_cuda(cudaMalloc(&data, sizeof values));

  check_cuda(cudaMemcpyAsync(data, values, sizeof values, cudaMemcpyHostToDevice, stream));
  check(sennit_all_reduce(data, data, COUNT, SENNIT_FLOAT32, SENNIT_SUM, comm, sennit_cuda_stream(stream)));
  check_cuda(cudaMemcpyAsync(values, data, sizeof values, cudaMemcpyDeviceToHost, stream));
  check_cuda(cudaStreamSynchronize(stream));
  check(sennit_comm_status(comm)); /* a call that fails on the GPU reports here */

  int wrong = 0;
  for (int i = 0; i < COUNT; ++i) {
    const int expected = size * (size - 1) / 2 + size * i;
    wrong += values[i] != (float)expected;
  }
  printf("rank %d of %d: %d wrong\n", rank, size, wrong);

  check(sennit_comm_destroy(comm));
  check_cuda(cudaFree(data));
  check_cuda(cudaStreamDestroy(stream));
  MPI_Finalize();
  return wrong == 0 ? 0 : 1;
}
