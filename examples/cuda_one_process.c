/* One thread drives a rank on every GPU, and sums a vector over them.
 *
 *   nvcc -cudart shared cuda_one_process.c $(pkg-config --cflags --libs sennit) -o cuda_one_process
 *   ./cuda_one_process
 */
#include <cuda_runtime_api.h>
#include <sennit/sennit.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000, MOST_GPUS = 64 };

static void check(sennit_status status) {
  if (status == SENNIT_SUCCESS) return;
  fprintf(stderr, "%s\n", sennit_last_error());
  exit(EXIT_FAILURE);
}

static void check_cuda(cudaError_t result) {
  if (result == cudaSuccess) return;
  fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(result));
  exit(EXIT_FAILURE);
}

int main(void) {
  int size;
  check_cuda(cudaGetDeviceCount(&size));
  if (size > MOST_GPUS) size = MOST_GPUS;
  sennit_comm comms[MOST_GPUS];
  check(sennit_comm_init_all(comms, size, NULL));

  cudaStream_t streams[MOST_GPUS];
  void* data[MOST_GPUS];
  float values[COUNT];
  for (int rank = 0; rank < size; ++rank) {
    check_cuda(cudaSetDevice(rank));
    check_cuda(cudaStreamCreate(&streams[rank]));
    check_cuda(cudaMalloc(&data[rank], sizeof values));
    for (int i = 0; i < COUNT; ++i) values[i] = (float)(rank + i);
    check_cuda(cudaMemcpy(data[rank], values, sizeof values, cudaMemcpyHostToDevice));
  }

  /* In a group, so that no rank waits for one that this thread has yet to issue. A rank takes its stream's GPU. */
  check(sennit_group_start());
  for (int rank = 0; rank < size; ++rank) {
    check(sennit_all_reduce(data[rank], data[rank], COUNT, SENNIT_FLOAT32, SENNIT_SUM, comms[rank],
                            sennit_cuda_stream(streams[rank])));
  }
  check(sennit_group_end());

  int all_wrong = 0;
  for (int rank = 0; rank < size; ++rank) {
    check_cuda(cudaStreamSynchronize(streams[rank]));
    check(sennit_comm_status(comms[rank])); /* a call that fails on the GPU reports here */
    check_cuda(cudaMemcpy(values, data[rank], sizeof values, cudaMemcpyDeviceToHost));
    int wrong = 0;
    for (int i = 0; i < COUNT; ++i) {
      const int expected = size * (size - 1) / 2 + size * i;
      wrong += values[i] != (float)expected;
    }
    printf("rank %d of %d: %d wrong\n", rank, size, wrong);
    all_wrong += wrong;
  }

  for (int rank = 0; rank < size; ++rank) {
    check(sennit_comm_destroy(comms[rank]));
    check_cuda(cudaFree(data[rank]));
    check_cuda(cudaStreamDestroy(streams[rank]));
  }
  return all_wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
