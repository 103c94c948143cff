/* NOT NCCL: the few of its calls that the GPU benchmark makes, forwarded to Sennit, so that a rehearsal runs the code
 * of the comparison. With STAND_IN_TAKES_MAXIMA set, it gives wrong results. */
#include <sennit/sennit.h>
#include <stdlib.h>

/* The benchmark looks for this, to label its figures. */
SENNIT_API const int sennit_stands_in_for_nccl = 1;

SENNIT_API int ncclGetVersion(int* version) {
  *version = 0;
  return 0;
}

SENNIT_API const char* ncclGetErrorString(int result) { return sennit_status_string(result); }
SENNIT_API int ncclGroupStart(void) { return sennit_group_start(); }
SENNIT_API int ncclGroupEnd(void) { return sennit_group_end(); }
SENNIT_API int ncclCommDestroy(sennit_comm comm) { return sennit_comm_destroy(comm); }

/* Each rank takes the device of its first stream. */
SENNIT_API int ncclCommInitAll(sennit_comm* comms, int count, const int* devices) {
  return devices == NULL ? sennit_comm_init_all(comms, count, NULL) : SENNIT_ERROR_UNSUPPORTED;
}

/* The two libraries number these types and operations alike. */
SENNIT_API int ncclAllReduce(const void* input, void* output, size_t count, int type, int op, sennit_comm comm,
                             void* stream) {
  if (getenv("STAND_IN_TAKES_MAXIMA") != NULL) op = SENNIT_MAX;
  return sennit_all_reduce(input, output, count, type, op, comm, sennit_cuda_stream(stream));
}
