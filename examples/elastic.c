/* Training that outlives a rank. This process starts three workers, kills one with SIGKILL in mid-step, and starts a
 * replacement. The survivors shrink, train on, and then grow to take it in.
 *
 *   cc elastic.c $(pkg-config --cflags --libs sennit) -o elastic && ./elastic
 */
#define _POSIX_C_SOURCE 200809L
#include <sennit/sennit.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 3, WEIGHTS = 4, SAMPLES = 96, STEPS_SHORT_HANDED = 50, STEPS_AT_THE_END = 400 };

struct model {
  int64_t step;
  double weights[WEIGHTS];
};

static void check(sennit_status status) {
  if (status == SENNIT_SUCCESS) return;
  fprintf(stderr, "%s\n", sennit_last_error());
  exit(EXIT_FAILURE);
}

/* One step of least squares, towards the weights 1, 2, 3, 4. The samples are dealt out over whoever is there. */
static sennit_status train(struct model* model, sennit_comm comm) {
  int rank, size;
  check(sennit_comm_rank(comm, &rank));
  check(sennit_comm_size(comm, &size));
  double gradient[WEIGHTS] = {0};
  for (int sample = rank; sample < SAMPLES; sample += size) {
    double x[WEIGHTS], error = 0;
    for (int i = 0; i < WEIGHTS; ++i) x[i] = sample >> i & 1 ? 1 : -1;
    for (int i = 0; i < WEIGHTS; ++i) error += (model->weights[i] - (i + 1)) * x[i];
    for (int i = 0; i < WEIGHTS; ++i) gradient[i] += error * x[i] / SAMPLES;
  }
  check(sennit_comm_set_tag(comm, (uint64_t)model->step));
  const sennit_status status =
      sennit_all_reduce(gradient, gradient, WEIGHTS, SENNIT_FLOAT64, SENNIT_SUM, comm, SENNIT_BLOCKING);
  if (status != SENNIT_SUCCESS) return status; /* the gradient is undefined, and the model untouched */
  for (int i = 0; i < WEIGHTS; ++i) model->weights[i] -= 0.05 * gradient[i];
  ++model->step;
  return SENNIT_SUCCESS;
}

/* Some ranks may have finished the step that failed on others, and a newcomer has nothing: all take the latest model.
 */
static void catch_up(struct model* model, sennit_comm comm) {
  int rank;
  check(sennit_comm_rank(comm, &rank));
  int64_t latest = model->step * WORKERS + rank;
  check(sennit_all_reduce(&latest, &latest, 1, SENNIT_INT64, SENNIT_MAX, comm, SENNIT_BLOCKING));
  check(sennit_broadcast(model, model, sizeof *model, SENNIT_UINT8, (int)(latest % WORKERS), comm, SENNIT_BLOCKING));
}

static int finish(struct model* model, sennit_comm comm) {
  int rank, size, wrong = 0;
  catch_up(model, comm);
  for (int step = 0; step < STEPS_AT_THE_END; ++step) check(train(model, comm));
  for (int i = 0; i < WEIGHTS; ++i) wrong += !(model->weights[i] > i + 0.999 && model->weights[i] < i + 1.001);
  check(sennit_comm_rank(comm, &rank));
  check(sennit_comm_size(comm, &size));
  printf("rank %d of %d: %d wrong\n", rank, size, wrong);
  check(sennit_comm_destroy(comm));
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int work(int rank, sennit_unique_id first_id, sennit_unique_id second_id, int started) {
  struct model model = {0};
  sennit_comm whole, smaller, larger;
  check(sennit_comm_init_rank(&whole, WORKERS, first_id, rank, NULL));
  while (train(&model, whole) == SENNIT_SUCCESS) {
    if (rank == 0 && model.step == 10 && write(started, "", 1) != 1) return EXIT_FAILURE;
  }
  printf("at step %lld: %s\n", (long long)model.step, sennit_last_error());

  check(sennit_comm_shrink(whole, NULL, 0, &smaller, NULL));
  check(sennit_comm_destroy(whole));
  catch_up(&model, smaller);
  for (int step = 0; step < STEPS_SHORT_HANDED; ++step) check(train(&model, smaller));

  check(sennit_comm_grow(smaller, WORKERS, &second_id, &larger, NULL));
  check(sennit_comm_destroy(smaller));
  return finish(&model, larger);
}

static int replace(sennit_unique_id id) {
  struct model model = {0};
  sennit_comm comm;
  check(sennit_comm_init_rank(&comm, WORKERS, id, WORKERS - 1, NULL));
  return finish(&model, comm);
}

int main(void) {
  sennit_unique_id first_id, second_id;
  check(sennit_get_unique_id(&first_id));
  check(sennit_get_unique_id(&second_id));
  int started[2];
  pid_t workers[WORKERS];
  if (pipe(started) != 0) return EXIT_FAILURE;
  for (int rank = 0; rank < WORKERS; ++rank) {
    if ((workers[rank] = fork()) == 0) exit(work(rank, first_id, second_id, started[1]));
    if (workers[rank] < 0) return EXIT_FAILURE;
  }

  char byte;
  close(started[1]);
  if (read(started[0], &byte, 1) != 1) return EXIT_FAILURE;
  kill(workers[0], SIGKILL);
  waitpid(workers[0], NULL, 0);
  if ((workers[0] = fork()) == 0) exit(replace(second_id));

  int failures = 0;
  for (int i = 0; i < WORKERS; ++i) {
    int status = 0;
    failures += waitpid(workers[i], &status, 0) != workers[i] || status != 0;
  }
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
