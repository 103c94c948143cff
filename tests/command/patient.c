/* A job for the commands that look at one. Rank 2 has the ailment that the argument names; the others print their pids
 * after a few calls. It runs until it fails, or the file `enough` exists. */
#define _DEFAULT_SOURCE
#include <pthread.h>
#include <sennit/sennit.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void* interrupt_later(void* comm) {
  sleep(1);
  sennit_comm_interrupt(comm);
  return NULL;
}

int main(int argc, char** argv) {
  const char* ailment = argc > 1 ? argv[1] : "";
  sennit_config config = sennit_default_config();
  config.name = "dp";
  sennit_comm comm;
  int rank = 0;
  if (sennit_comm_init_env(&comm, &config) != SENNIT_SUCCESS) return 1;
  sennit_comm_rank(comm, &rank);
  pthread_t watchdog = pthread_self();
  if (rank == 0 && strcmp(ailment, "hangs") == 0) pthread_create(&watchdog, NULL, interrupt_later, comm);

  static float data[1025];
  sennit_status status = SENNIT_SUCCESS;
  for (int step = 1; status == SENNIT_SUCCESS && data[0] == 0; ++step) {
    const int ails = rank == 2 && step >= 5;
    if (step == 5) dprintf(STDOUT_FILENO, "%d\n", getpid());
    if (ails && strcmp(ailment, "dies") == 0) raise(SIGKILL);
    if (ails && strcmp(ailment, "stops") == 0) raise(SIGSTOP);
    if (ails && strcmp(ailment, "hangs") == 0) pause();
    if (ails && strcmp(ailment, "dawdles") == 0) usleep(20000);
    const size_t count = ails && strcmp(ailment, "miscounts") == 0 ? 1025 : 1024;
    data[0] = step >= 5 && access("enough", F_OK) == 0 ? 1 : 0;
    status = sennit_all_reduce(data, data, count, SENNIT_FLOAT32, SENNIT_MAX, comm, SENNIT_BLOCKING);
  }
  if (!pthread_equal(watchdog, pthread_self())) pthread_join(watchdog, NULL);
  sennit_comm_destroy(comm);
  return status != SENNIT_SUCCESS;
}
