/* Sums a vector over all ranks.
 *
 *   cc all_reduce.c $(pkg-config --cflags --libs sennit) -o all_reduce
 *   sennit run -n 4 -- ./all_reduce        (or under mpirun, srun or torchrun)
 */
#include <sennit/sennit.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000 };

static void check(sennit_status status) {
  if (status == SENNIT_SUCCESS) return;
  fprintf(stderr, "%s\n", sennit_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  sennit_comm comm;
  int rank, size;
  check(sennit_comm_init_env(&comm, NULL));
  check(sennit_comm_rank(comm, &rank));
  check(sennit_comm_size(comm, &size));

  float input[COUNT], output[COUNT];
  for (int i = 0; i < COUNT; ++i) input[i] = (float)(rank + i);
  check(sennit_all_reduce(input, output, COUNT, SENNIT_FLOAT32, SENNIT_SUM, comm, SENNIT_BLOCKING));

  int wrong = 0;
  for (int i = 0; i < COUNT; ++i) {
    const int expected = size * (size - 1) / 2 + size * i;
    wrong += output[i] != (float)expected;
  }
  printf("rank %d of %d: %d wrong\n", rank, size, wrong);

  check(sennit_comm_destroy(comm));
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
