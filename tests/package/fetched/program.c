/* A program of another project. With the argument "cuda", it also makes the library load its CUDA module. */
#include <sennit/sennit.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int count, char** arguments) {
  if (chdir("/") != 0) return 1; /* as daemons do */
  const int with_cuda = count > 1 && strcmp(arguments[1], "cuda") == 0;
  sennit_comm comm;
  int32_t sum = 21;
  if (sennit_comm_init_env(&comm, NULL) != SENNIT_SUCCESS ||
      sennit_all_reduce(&sum, &sum, 1, SENNIT_INT32, SENNIT_SUM, comm, SENNIT_BLOCKING) != SENNIT_SUCCESS ||
      (with_cuda && sennit_comm_attach_cuda(comm, 0) != SENNIT_SUCCESS)) {
    fprintf(stderr, "%s\n", sennit_last_error());
    return 1;
  }
  printf("the sum is %d%s\n", sum, with_cuda ? ", on GPU 0" : "");
  return sennit_comm_destroy(comm);
}
