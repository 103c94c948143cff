/* A network plug-in for NCCL, of the ABI version VERSION, over local sockets. It often asks to be called again, checks
 * every argument's place, and keeps what it receives for "GPU" memory until a flush. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#if VERSION >= 10
#define FROM_10(...) __VA_ARGS__,
#else
#define FROM_10(...)
#endif
#if VERSION >= 11
#define CONTEXT void *context,
#define HAS_CONTEXT (context == &the_context)
#else
#define CONTEXT
#define HAS_CONTEXT (the_context == 0)
#endif

enum { kSystemError = 2, kInvalidArgument = 4, kRequests = 32, kOnGpu = 2 };
typedef void (*Logger)(int level, unsigned long flags, const char* file, int line, const char* format, ...);

typedef struct End End;
typedef struct {
  End* end;
  char *data, *hidden;
  uint64_t size, capacity, moved; /* `moved` counts the size's own 8 bytes too */
} Request;
struct End {
  int socket, sends;
  unsigned calls, begun, finished;
  Request requests[kRequests];
};
typedef struct {
  End* end;
  char* start;
  size_t bytes;
  int kind;
} Region;

static int the_context;
static _Thread_local char* unflushed;

static int new_end(int socket, int sends, void** end) {
  *end = socket < 0 ? NULL : calloc(1, sizeof(End));
  if (*end != NULL) *(End*)*end = (End){.socket = socket, .sends = sends};
  return 0;
}

#if VERSION >= 11
static int init(void** context, uint64_t id, const int* traffic_class, Logger log, void* profiler) {
  if (id == 0 || *traffic_class != -1 || profiler != NULL) return kInvalidArgument;
  *context = &the_context;
#elif VERSION == 10
static int init(Logger log, void* profiler) {
  if (profiler != NULL) return kInvalidArgument;
#else
static int init(Logger log) {
#endif
  log(3, 0, __FILE__, __LINE__, "version %d", VERSION);
  return 0;
}

static int devices(int* count) { return (*count = 2), 0; }

/* Device 0 needs NCCL's own kernels. */
static int get_properties(int device, char* properties) {
  const char* name = "stand-in";
  const int kinds = 3, offload = device == 0;
  memset(properties, 0, 128);
  *(const char**)properties = name;
  memcpy(properties + 24, &kinds, sizeof kinds);
  memcpy(properties + 56, &offload, sizeof offload);
  return 0;
}

static int start_listening(CONTEXT int device, void* handle, void** listener) {
  static atomic_int number;
  struct sockaddr_un name = {.sun_family = AF_UNIX};
  snprintf(name.sun_path + 1, 100, "nccl-stand-in-%d-%d", getpid(), number++);
  memcpy(handle, &name, sizeof name);
  if (!HAS_CONTEXT || device != 1) return kInvalidArgument;
  const int made = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  return bind(made, (struct sockaddr*)&name, sizeof name) || listen(made, 1) ? kSystemError
                                                                             : new_end(made, 0, listener);
}

static int start_connecting(CONTEXT int device,
#if VERSION == 10
                            const int* traffic_class,
#endif
                            char* handle, void** sender, void** offload) {
#if VERSION == 10
  if (*traffic_class != -1) return kInvalidArgument;
#endif
  if (!HAS_CONTEXT || device != 1 || *offload != NULL) return kInvalidArgument;
  if (handle[127]++ < 2) return new_end(-1, 1, sender);
  struct sockaddr_un name;
  memcpy(&name, handle, sizeof name);
  const int made = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  return connect(made, (struct sockaddr*)&name, sizeof name) ? kSystemError : new_end(made, 1, sender);
}

static int take_connection(End* listener, void** receiver, void** offload) {
  return *offload != NULL ? kInvalidArgument
                          : new_end(accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK), 0, receiver);
}

static int register_memory(End* end, char* start, size_t bytes, int kind, Region** region) {
  *(*region = malloc(sizeof(Region))) = (Region){end, start, bytes, kind};
  return 0;
}
static int deregister_memory(End* end, Region* region) {
  if (region->end != end) abort();
  free(region);
  return 0;
}

static void advance(End* end) {
  while (end->finished < end->begun) {
    Request* next = &end->requests[end->finished % kRequests];
    if (next->moved == 8 + next->size && next->moved >= 8) {
      ++end->finished;
      continue;
    }
    char* at = next->moved < 8 ? (char*)&next->size + next->moved
                               : (next->hidden ? next->hidden : next->data) + next->moved - 8;
    const size_t bytes = next->moved < 8 ? 8 - next->moved : 8 + next->size - next->moved;
    if (next->moved >= 8 && next->size > next->capacity) abort();
    const ssize_t moved = end->sends ? send(end->socket, at, bytes, MSG_NOSIGNAL) : recv(end->socket, at, bytes, 0);
    if (moved <= 0) {
      if (moved == 0 || errno != EAGAIN) end->socket = ~abs(end->socket);
      return;
    }
    next->moved += moved;
  }
}

static int begin(End* end, char* data, size_t bytes, const Region* region, Request** request) {
  if (region->end != end || data < region->start || data + bytes > region->start + region->bytes || *request)
    return kInvalidArgument;
  if (++end->calls % 7 == 0) return 0;
  *request = &end->requests[end->begun++ % kRequests];
  **request = (Request){end, data, region->kind == kOnGpu && !end->sends ? malloc(bytes) : NULL, bytes, bytes, 0};
  if (end->socket >= 0) advance(end);
  return 0;
}

static int start_send(End* end, char* data, size_t bytes, int tag, Region* region,
                      FROM_10(void* profile) Request** request) {
  return (FROM_10((void)profile) tag != 0) ? kInvalidArgument : begin(end, data, bytes, region, request);
}
static int start_receive(End* end, int count, char** data, size_t* bytes, int* tags, Region** regions,
                         FROM_10(void** profiles) Request** request) {
  return (FROM_10((void)profiles) count != 1 || tags[0] != 0) ? kInvalidArgument
                                                              : begin(end, data[0], bytes[0], regions[0], request);
}

static int flush(End* end, int count, char** data, const int* bytes, Region** regions, Request** request) {
  if (count != 1 || regions[0]->end != end || unflushed == NULL) return kInvalidArgument;
  memcpy(data[0], unflushed, bytes[0]);
  free(unflushed);
  *request = NULL;
  return 0;
}

static int test(Request* request, int* done, int* bytes) {
  End* end = request->end;
  if (end->socket >= 0) advance(end);
  *done = request->moved >= 8 && request->moved == 8 + request->size;
  *bytes = (int)request->size;
  if (*done) unflushed = request->hidden;
  return *done || end->socket >= 0 ? 0 : kSystemError;
}

static int close_end(End* end) {
  close(end->socket < 0 ? ~end->socket : end->socket);
  free(end);
  return 0;
}

#define JOINED(a, b) a##b
#define SYMBOL(version) JOINED(ncclNetPlugin_v, version)
typedef void (*Function)(void);
const struct {
  const char* name;
  Function functions[21];
} SYMBOL(VERSION) = {"stand-in",
                     {(Function)init, (Function)devices, (Function)get_properties, (Function)start_listening,
                      (Function)start_connecting, (Function)take_connection, (Function)register_memory, NULL,
                      (Function)deregister_memory, (Function)start_send, (Function)start_receive, (Function)flush,
                      (Function)test, (Function)close_end, (Function)close_end, (Function)close_end}};
