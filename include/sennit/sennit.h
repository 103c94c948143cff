/* Sennit: collective communication. docs/api.md is the manual; this header states each call's contract.
 *
 * Errors   Every call returns a status, and sennit_last_error() explains the latest failure. A call refused with
 *          INVALID_ARGUMENT, INVALID_USAGE or UNSUPPORTED wrote nothing and leaves its communicator usable. A failure
 *          once a call has started is sticky: all ranks' later calls fail, and it remains to shrink or free it.
 * Order    All ranks issue a communicator's collectives in one order, each either on CUDA streams or on the host. Its
 *          CUDA calls run in the order of issue, whatever their streams, and so do its host calls. A CUDA call is
 *          issued once the earlier host calls have ended; a host call does not wait for kernels.
 * Threads  Any thread may use any communicator, one thread at a time: a call that overlaps another on the same
 *          communicator gets INVALID_USAGE. The exceptions are marked "any thread, any time".
 *          No call is a cancellation point.
 * Fork     A child does not inherit communicators or streams: using one gives INVALID_USAGE, and freeing one does
 *          nothing. It may create its own. The parent is undisturbed, and its death is noticed while the child lives.
 * Growth   A struct that begins with `struct_size` may gain fields; set that field to sizeof the struct. A
 *          library refuses set fields that it does not know, and lowers `struct_size` to what it filled.
 */
#ifndef SENNIT_SENNIT_H
#define SENNIT_SENNIT_H

#include <stddef.h>
#include <stdint.h>

#define SENNIT_VERSION_MAJOR 0
#define SENNIT_VERSION_MINOR 2
#define SENNIT_VERSION_PATCH 0
#define SENNIT_VERSION (SENNIT_VERSION_MAJOR * 10000 + SENNIT_VERSION_MINOR * 100 + SENNIT_VERSION_PATCH)

#define SENNIT_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Statuses and the log ---- */

typedef int32_t sennit_status;
enum {
  SENNIT_SUCCESS = 0,
  SENNIT_ERROR_DEVICE = 1,           /* an accelerator's runtime failed */
  SENNIT_ERROR_SYSTEM = 2,           /* the operating system refused a resource */
  SENNIT_ERROR_INTERNAL = 3,         /* a bug in Sennit */
  SENNIT_ERROR_INVALID_ARGUMENT = 4, /* a bad argument or setting */
  SENNIT_ERROR_INVALID_USAGE = 5,    /* good arguments at a wrong time or place */
  SENNIT_ERROR_REMOTE = 6,           /* a peer died, left or failed */
  SENNIT_IN_PROGRESS = 7,            /* not an error: ask again later */
  SENNIT_ERROR_TIMEOUT = 8,
  SENNIT_ERROR_MISMATCH = 9, /* ranks made different calls */
  SENNIT_ERROR_ABORTED = 10, /* a rank aborted or interrupted the communicator */
  SENNIT_ERROR_UNSUPPORTED = 11
};

/* The running library's SENNIT_VERSION. */
SENNIT_API int sennit_version(void);
/* A status in a few words. Never NULL. */
SENNIT_API const char* sennit_status_string(sennit_status status);
/* Cause and remedy of this thread's latest failed call, valid until its next one fails. Never NULL. */
SENNIT_API const char* sennit_last_error(void);

enum { SENNIT_LOG_ERROR = 1, SENNIT_LOG_WARN = 2, SENNIT_LOG_INFO = 3, SENNIT_LOG_DEBUG = 4 };
/* Adds a line to Sennit's log, if SENNIT_LOG admits the level. For layers built on this API. */
SENNIT_API void sennit_log(int level, const char* message);
/* Makes this process behave as if the variable `name`, one of docs/settings.md, held `value`, unless it is really set.
 * The environment is not touched. NULL withdraws a preset. The value is copied, and checked when it is used. Any
 * thread. */
SENNIT_API sennit_status sennit_preset(const char* name, const char* value);

/* ---- Element types and operations ---- */

typedef int32_t sennit_datatype;
enum {
  SENNIT_INT8 = 0,
  SENNIT_UINT8 = 1,
  SENNIT_INT32 = 2,
  SENNIT_UINT32 = 3,
  SENNIT_INT64 = 4,
  SENNIT_UINT64 = 5,
  SENNIT_FLOAT16 = 6,
  SENNIT_FLOAT32 = 7,
  SENNIT_FLOAT64 = 8,
  SENNIT_BFLOAT16 = 9,
  SENNIT_FLOAT8_E4M3 = 10,
  SENNIT_FLOAT8_E5M2 = 11,
  SENNIT_INT16 = 12,
  SENNIT_UINT16 = 13
};

/* docs/arithmetic.md defines each, with NaN, infinities, signed zero and wrap-around. Bitwise ones take integers. */
typedef int32_t sennit_op;
enum {
  SENNIT_SUM = 0,
  SENNIT_PROD = 1,
  SENNIT_MAX = 2,
  SENNIT_MIN = 3,
  SENNIT_AVG = 4,
  SENNIT_BAND = 5,
  SENNIT_BOR = 6,
  SENNIT_BXOR = 7
};

/* ---- Where a call runs ---- */

typedef struct sennit_host_stream_s* sennit_host_stream;

enum { SENNIT_STREAM_BLOCKING = 0, SENNIT_STREAM_HOST = 1, SENNIT_STREAM_CUDA = 2 };
typedef struct sennit_stream {
  int32_t kind;
  void* handle;
} sennit_stream;

static inline sennit_stream sennit_make_stream(int32_t kind, void* handle) {
  sennit_stream stream = {kind, handle};
  return stream;
}
/* On the calling thread, with host memory: the call returns when this rank's buffers are ready. */
#define SENNIT_BLOCKING sennit_make_stream(SENNIT_STREAM_BLOCKING, NULL)
/* On a host stream's thread, with host memory: the call returns once queued. Count arrays are copied. */
static inline sennit_stream sennit_on_host_stream(sennit_host_stream stream) {
  return sennit_make_stream(SENNIT_STREAM_HOST, stream);
}
/* On a cudaStream_t, with memory that the rank's GPU can reach: the call returns once queued, and can be captured in a
 * graph. A failure ends the kernel, and sennit_comm_status reports it. UNSUPPORTED where there is no CUDA or no GPU. */
static inline sennit_stream sennit_cuda_stream(void* stream) { return sennit_make_stream(SENNIT_STREAM_CUDA, stream); }

/* A host stream runs its work in order on a thread of its own. Its calls: any thread, any time until destroy. */
SENNIT_API sennit_status sennit_host_stream_create(sennit_host_stream* stream);
/* Finishes the queued work, then frees the stream and returns as synchronize would. NULL is allowed. */
SENNIT_API sennit_status sennit_host_stream_destroy(sennit_host_stream stream);
/* Waits for the work queued so far. Returns the first failure since the previous synchronize. */
SENNIT_API sennit_status sennit_host_stream_synchronize(sennit_host_stream stream);
/* SENNIT_IN_PROGRESS while work is queued, else what synchronize would return. */
SENNIT_API sennit_status sennit_host_stream_query(sennit_host_stream stream);
/* Runs `callback` on the stream's thread after the work queued so far, with what synchronize would return; on failure
 * sennit_last_error() explains it there. A callback may queue more work, but must not wait for any. */
typedef void (*sennit_callback)(sennit_status status, void* user_data);
SENNIT_API sennit_status sennit_host_stream_add_callback(sennit_host_stream stream, sennit_callback callback,
                                                         void* user_data);

/* ---- Communicators ---- */

typedef struct sennit_comm_s* sennit_comm;

/* Names one communicator that is yet to form. Plain bytes: copy it to every rank by any means. */
typedef struct sennit_unique_id {
  char bytes[128];
} sennit_unique_id;

/* Called over and over while a blocking call or a destroy waits for a peer. Return non-zero to keep a call from
 * sleeping. It must not use the waiting communicator. */
typedef int (*sennit_idle_fn)(void* user_data);

/* Zero or NULL means the default, as does a NULL config. Variables override fields (docs/settings.md). */
typedef struct sennit_config {
  size_t struct_size;
  const char* name;       /* for messages; copied */
  double timeout_seconds; /* as SENNIT_TIMEOUT; negative: wait for ever */
  const char* algorithm;  /* as SENNIT_ALGORITHM */
  const char* protocol;   /* as SENNIT_PROTOCOL */
  sennit_idle_fn idle;
  void* idle_user_data;
  int32_t reproducible; /* 1: as SENNIT_REPRODUCIBLE=1 */
  /* 1: sennit_comm_init_rank and sennit_comm_init_env return SUCCESS at once, and the communicator forms on a thread of
   * its own. sennit_comm_status gives IN_PROGRESS meanwhile, interrupt and abort end it, and other calls wait for it.
   * The handle must be freed even if it fails. */
  int32_t nonblocking;
} sennit_config;

static inline sennit_config sennit_default_config(void) {
  sennit_config config = {sizeof(sennit_config), NULL, 0, NULL, NULL, NULL, NULL, 0, 0};
  return config;
}

/* Gathers `bytes` from every rank into `receive`, in rank order. Returns 0 on success. */
typedef int (*sennit_all_gather_fn)(const void* send, void* receive, size_t bytes, void* user_data);

/* For ranks on other machines, this process listens on a port until the id is used, and must live until then. */
SENNIT_API sennit_status sennit_get_unique_id(sennit_unique_id* id);

/* Each init is collective, and stores NULL on failure. Ranks may be on several machines (docs/network.md). */

/* Inside a group it takes effect at the group's end, so that one thread can create several ranks. */
SENNIT_API sennit_status sennit_comm_init_rank(sennit_comm* comm, int size, sennit_unique_id id, int rank,
                                               const sennit_config* config);
/* Under mpirun, srun, torchrun or `sennit run`. With no launcher, a communicator of one rank. */
SENNIT_API sennit_status sennit_comm_init_env(sennit_comm* comm, const sennit_config* config);
/* Over the caller's all-gather, which is called only during this call, on this thread. */
SENNIT_API sennit_status sennit_comm_init_all_gather(sennit_comm* comm, int size, int rank,
                                                     sennit_all_gather_fn all_gather, void* user_data,
                                                     const sennit_config* config);
/* All `size` ranks in this process. Drive them from a thread or a host stream each, or from one thread in groups. */
SENNIT_API sennit_status sennit_comm_init_all(sennit_comm* comms, int size, const sennit_config* config);

#define SENNIT_NO_COLOR (-1)
/* Collective. Ranks of one color form a communicator, ordered by key and then by old rank; SENNIT_NO_COLOR yields
 * NULL. A NULL config inherits the parent's. Inside a group it takes effect at the group's end. */
SENNIT_API sennit_status sennit_comm_split(sennit_comm comm, int color, int key, sennit_comm* child,
                                           const sennit_config* config);

/* Collective over the ranks that go on, also after a failure; not in a group. They agree on who is left, and form a
 * communicator in their old order. Left out are the ranks in `excluded`, which all list alike and which need not call;
 * those that died or freed `comm`; those that are stopped or cut off; and those that do not call within the timeout.
 * REMOTE for a rank that is left out itself (docs/failures.md). A NULL config inherits. `comm` is still to be freed. */
SENNIT_API sennit_status sennit_comm_shrink(sennit_comm comm, const int* excluded, int excluded_count,
                                            sennit_comm* smaller, const sennit_config* config);
/* Collective; not in a group. Forms a communicator of `size` ranks in which those of `comm` keep their numbers.
 * Newcomers take the rest, through sennit_comm_init_rank with the same fresh id. One rank of `comm` is enough to pass
 * the id, and the others may pass NULL. A NULL config inherits. `comm` stays usable. */
SENNIT_API sennit_status sennit_comm_grow(sennit_comm comm, int size, const sennit_unique_id* id, sennit_comm* larger,
                                          const sennit_config* config);
/* The number that `rank` had in the communicator that `comm` was split, shrunk or grown from. -1 if it was not in that
 * one, or there is none. Any thread, any time. */
SENNIT_API sennit_status sennit_comm_parent_rank(sennit_comm comm, int rank, int* parent_rank);

/* Collective, and optional: puts this rank on a CUDA device and connects it to all others. Otherwise a rank takes the
 * device of its first CUDA call's stream, and a call waits until the peers that it is the first to need have made
 * theirs. A rank stays on its device. Inside a group it takes effect at the group's end. */
SENNIT_API sennit_status sennit_comm_attach_cuda(sennit_comm comm, int device);

/* SENNIT_IN_PROGRESS while any of this rank's calls is queued or running, or has data on its way to another machine.
 * Else SUCCESS, whether or not they failed: sennit_comm_destroy then has nothing to wait for. */
SENNIT_API sennit_status sennit_comm_query(sennit_comm comm);

/* Finishes this rank's queued calls and frees the communicator with its windows and operations. It does not wait for
 * peers to do the same. MISMATCH, once it is freed, if a peer has left after other collectives than this rank's.
 * NULL is allowed. */
SENNIT_API sennit_status sennit_comm_destroy(sennit_comm comm);
/* Makes every rank's waiting and later calls return ABORTED; the handle stays valid. Any thread, any time. */
SENNIT_API sennit_status sennit_comm_interrupt(sennit_comm comm);
/* Interrupts, waits for this rank's calls to return, and frees. Any thread, also while another is inside a call; no
 * call may start afterwards. NULL is allowed. */
SENNIT_API sennit_status sennit_comm_abort(sennit_comm comm);

/* These five: any thread, any time. */
SENNIT_API sennit_status sennit_comm_rank(sennit_comm comm, int* rank);
SENNIT_API sennit_status sennit_comm_size(sennit_comm comm, int* size);
/* The communicator's sticky failure; else REMOTE if a rank has ended without freeing it; else SUCCESS. */
SENNIT_API sennit_status sennit_comm_status(sennit_comm comm);
/* As sennit_comm_status, but a rank that has ended counts only once a call has waited for it in vain. For programs
 * whose ranks exit without freeing their communicators. */
SENNIT_API sennit_status sennit_comm_call_status(sennit_comm comm);
/* The ranks that sennit_comm_status blames, ascending. Stores up to `capacity` of them, and how many there are. */
SENNIT_API sennit_status sennit_comm_get_culprits(sennit_comm comm, int* ranks, int capacity, int* count);

/* This rank's later collectives carry `tag`, at first 0, and all ranks' tags must agree. With a step or a layer number
 * as the tag, a skipped call shows at once, even among calls that look alike. */
SENNIT_API sennit_status sennit_comm_set_tag(sennit_comm comm, uint64_t tag);

/* This rank's totals since the communicator formed. A replay of a CUDA graph does not count. */
typedef struct sennit_counters {
  size_t struct_size;
  uint64_t collectives;
  uint64_t collective_bytes; /* of the input or the output, whichever is larger */
  uint64_t sends;
  uint64_t sent_bytes;
  uint64_t receives;
  uint64_t received_bytes;
  double seconds_waiting; /* for peers, in waits of more than some microseconds; sampled for kernels */
} sennit_counters;
/* Any thread, any time. */
SENNIT_API sennit_status sennit_comm_get_counters(sennit_comm comm, sennit_counters* counters);
/* The counters of all this process's communicators, in Prometheus's text format. As snprintf, it stores what fits with
 * a terminator, and gives the whole length without one. Any thread. */
SENNIT_API sennit_status sennit_metrics_text(char* text, size_t capacity, size_t* length);

typedef struct sennit_comm_info {
  size_t struct_size;
  size_t memory_bytes; /* this rank's share of the communicator's memory */
  /* How the latest finished call ran, as static strings; "none" if it moved nothing. */
  const char* algorithm;
  const char* protocol;
  const char* transport;
  size_t device_memory_bytes; /* what the communicator holds on this rank's GPU */
  int32_t cuda_device;        /* -1 until the rank has one */
  int32_t cuda_blocks;        /* that this rank's latest CUDA call ran on */
} sennit_comm_info;
/* Waits for this rank's queued calls first. */
SENNIT_API sennit_status sennit_comm_get_info(sennit_comm comm, sennit_comm_info* info);

enum { SENNIT_SCALAR_HOST = 0, SENNIT_SCALAR_DEVICE = 1 };
/* A sum in which this rank's input is first multiplied by `*scalar`, an element of `type`. Local: each rank gives its
 * own scalar. A host scalar is read at once; a device scalar is read by each call's kernel, and serves CUDA calls only.
 * The operation may be destroyed as soon as its calls are issued. */
SENNIT_API sennit_status sennit_op_create_premul_sum(sennit_op* op, const void* scalar, sennit_datatype type,
                                                     int residence, sennit_comm comm);
SENNIT_API sennit_status sennit_op_destroy(sennit_op op, sennit_comm comm);

/* ---- Windows: memory that peers read and write without a copy ---- */

typedef struct sennit_window_s* sennit_window;

/* Page-aligned, zeroed host memory that peers can map. A forked child shares it with its parent. Any thread. */
SENNIT_API sennit_status sennit_mem_alloc(void** pointer, size_t bytes);
/* INVALID_USAGE while a window covers any of it. NULL is allowed. */
SENNIT_API sennit_status sennit_mem_free(void* pointer);
/* cudaGetDevice, cudaMalloc and cudaFree, for a program that must load where there is no CUDA. Any thread. */
SENNIT_API sennit_status sennit_cuda_current_device(int* device);
SENNIT_API sennit_status sennit_cuda_mem_alloc(void** pointer, size_t bytes);
SENNIT_API sennit_status sennit_cuda_mem_free(void* pointer);
/* Collective; sizes may differ by rank, and may be 0. Calls then use buffers inside the window directly, and ranks may
 * mix registered and plain buffers. Memory that is from neither sennit_mem_alloc nor cudaMalloc is accepted, and gains
 * nothing. Inside a group it takes effect at the group's end. */
SENNIT_API sennit_status sennit_window_register(sennit_comm comm, void* pointer, size_t bytes, sennit_window* window);
/* Local: it succeeds with dead peers and calls still queued. Any thread, any time. NULL is allowed. */
SENNIT_API sennit_status sennit_window_deregister(sennit_comm comm, sennit_window window);

/* ---- Collectives ----
 * Counts and displacements are in elements; buffers need only their element's alignment. A buffer that is empty, or
 * that this rank does not use, may be NULL. Input and output may overlap only "in place": the same pointer, or, where
 * one holds a block for each rank and the other one block, the small one at this rank's block of the large one. */

SENNIT_API sennit_status sennit_all_reduce(const void* input, void* output, size_t count, sennit_datatype type,
                                           sennit_op op, sennit_comm comm, sennit_stream stream);
/* `output` is used on the root only. */
SENNIT_API sennit_status sennit_reduce(const void* input, void* output, size_t count, sennit_datatype type,
                                       sennit_op op, int root, sennit_comm comm, sennit_stream stream);
/* `input` is used on the root only. */
SENNIT_API sennit_status sennit_broadcast(const void* input, void* output, size_t count, sennit_datatype type, int root,
                                          sennit_comm comm, sennit_stream stream);
/* In the next five, `count` is that of one rank's block. */
SENNIT_API sennit_status sennit_all_gather(const void* input, void* output, size_t count, sennit_datatype type,
                                           sennit_comm comm, sennit_stream stream);
SENNIT_API sennit_status sennit_reduce_scatter(const void* input, void* output, size_t count, sennit_datatype type,
                                               sennit_op op, sennit_comm comm, sennit_stream stream);
SENNIT_API sennit_status sennit_all_to_all(const void* input, void* output, size_t count, sennit_datatype type,
                                           sennit_comm comm, sennit_stream stream);
SENNIT_API sennit_status sennit_gather(const void* input, void* output, size_t count, sennit_datatype type, int root,
                                       sennit_comm comm, sennit_stream stream);
SENNIT_API sennit_status sennit_scatter(const void* input, void* output, size_t count, sennit_datatype type, int root,
                                        sennit_comm comm, sennit_stream stream);
SENNIT_API sennit_status sennit_barrier(sennit_comm comm, sennit_stream stream);

/* Uneven forms. Arrays have an entry for each rank; NULL displacements pack the blocks in rank order. Output blocks
 * must not overlap. In the first two, all ranks pass the same counts. */
SENNIT_API sennit_status sennit_all_gather_v(const void* input, void* output, const size_t* counts,
                                             const size_t* displacements, sennit_datatype type, sennit_comm comm,
                                             sennit_stream stream);
SENNIT_API sennit_status sennit_reduce_scatter_v(const void* input, const size_t* counts, const size_t* displacements,
                                                 void* output, sennit_datatype type, sennit_op op, sennit_comm comm,
                                                 sennit_stream stream);
/* In place: the same pointer, counts and displacements on both sides. */
SENNIT_API sennit_status sennit_all_to_all_v(const void* input, const size_t* input_counts,
                                             const size_t* input_displacements, void* output,
                                             const size_t* output_counts, const size_t* output_displacements,
                                             sennit_datatype type, sennit_comm comm, sennit_stream stream);
/* In these two, the arrays are used on the root only. */
SENNIT_API sennit_status sennit_gather_v(const void* input, size_t count, void* output, const size_t* counts,
                                         const size_t* displacements, sennit_datatype type, int root, sennit_comm comm,
                                         sennit_stream stream);
SENNIT_API sennit_status sennit_scatter_v(const void* input, const size_t* counts, const size_t* displacements,
                                          void* output, size_t count, sennit_datatype type, int root, sennit_comm comm,
                                          sennit_stream stream);

/* ---- Point to point, and groups ---- */

/* Sends and receives between two ranks match in order, and must agree in bytes; an empty one does nothing. A send may
 * wait for its receive, so put an exchange in a group. A rank may name itself only with both halves in one group. */
SENNIT_API sennit_status sennit_send(const void* input, size_t count, sennit_datatype type, int peer, sennit_comm comm,
                                     sennit_stream stream);
SENNIT_API sennit_status sennit_recv(void* output, size_t count, sennit_datatype type, int peer, sennit_comm comm,
                                     sennit_stream stream);

/* A group belongs to its thread, and groups nest. Its calls are checked at once and start at the outermost end; a
 * refused call is left out. Each communicator's collectives then run in order, while different communicators, and all
 * sends and receives, progress together. A group joins its streams: it starts after the earlier work of each, and their
 * later work follows it. If any call in it is blocking, so is the end. Inits, splits and registrations run first, so
 * they must come before their communicator's other calls. If one of them fails, or a send to oneself has no match, the
 * end runs none of the other calls. A group's CUDA calls are one launch on each GPU; it joins the streams of each GPU,
 * and a communicator cannot have both CUDA and host calls in it. */
SENNIT_API sennit_status sennit_group_start(void);
SENNIT_API sennit_status sennit_group_end(void);
/* Drops all that the thread's open group has collected, at every depth, as if never issued. The group stays open. */
SENNIT_API sennit_status sennit_group_clear(void);

#ifdef __cplusplus
}
#endif

#endif /* SENNIT_SENNIT_H */
