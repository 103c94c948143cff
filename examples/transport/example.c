/* The least that a transport plug-in does: it moves messages over the socket that Sennit hands it.
 *
 *   cmake -S examples/transport -B plugin && cmake --build plugin
 *   SENNIT_TRANSPORTS=$PWD/plugin/libsennit_transport_example.so mpirun ... */
#include <errno.h>
#include <sennit/transport.h>
#include <stdlib.h>
#include <sys/socket.h>

typedef struct {
  sennit_transport_arrival header;
  char* data;
  size_t capacity;
} Message;

typedef struct {
  Message messages[SENNIT_TRANSPORT_DEPTH];
  uint64_t count;
  size_t moved; /* of the oldest unfinished message, header first */
} Queue;

typedef struct {
  int socket;
  sennit_transport_progress* progress;
  Queue sends, receives;
} Connection;

static const sennit_transport_host* sennit;

static sennit_status fail(const char* cause) {
  sennit->explain(cause);
  return SENNIT_ERROR_SYSTEM;
}

static sennit_status start(const sennit_transport_host* host, int32_t* device_count) {
  sennit = host;
  *device_count = 1;
  return SENNIT_SUCCESS;
}

static void describe(int32_t device, sennit_transport_device* description) {
  (void)device;
  description->memory_kinds = SENNIT_TRANSPORT_HOST_MEMORY;
}

static sennit_status open_end(const sennit_transport_path* path, void** handle, void* address, size_t* address_bytes) {
  (void)address;
  Connection* connection = calloc(1, sizeof *connection);
  if (connection == NULL) return fail("out of memory");
  connection->socket = path->socket;
  connection->progress = path->progress;
  *handle = connection;
  *address_bytes = 0;
  return SENNIT_SUCCESS;
}

static sennit_status connect_end(void* handle, const void* peer_address, size_t bytes) {
  (void)handle, (void)peer_address, (void)bytes; /* the socket is connected already */
  return SENNIT_SUCCESS;
}

static sennit_status add(Queue* queue, Message message) {
  queue->messages[queue->count++ % SENNIT_TRANSPORT_DEPTH] = message;
  return SENNIT_SUCCESS;
}

static sennit_status send_message(void* handle, uint64_t tag, const void* data, size_t bytes, void* registration) {
  (void)registration;
  return add(&((Connection*)handle)->sends, (Message){{tag, bytes}, (char*)data, bytes});
}

static sennit_status receive_message(void* handle, void* buffer, size_t capacity, void* registration) {
  (void)registration;
  return add(&((Connection*)handle)->receives, (Message){{0, 0}, buffer, capacity});
}

static sennit_status advance(Connection* connection, Queue* queue, uint64_t* finished) {
  const size_t head = sizeof(sennit_transport_arrival);
  const int sends = queue == &connection->sends;
  while (*finished < queue->count) {
    Message* message = &queue->messages[*finished % SENNIT_TRANSPORT_DEPTH];
    const int in_header = queue->moved < head;
    if (!in_header && message->header.bytes > message->capacity) return fail("a message is too long for its buffer");
    const size_t left = head + (in_header ? 0 : message->header.bytes) - queue->moved;
    if (left == 0) {
      if (!sends) connection->progress->arrivals[*finished % SENNIT_TRANSPORT_DEPTH] = message->header;
      ++*finished;
      queue->moved = 0;
      continue;
    }
    char* at = in_header ? (char*)&message->header + queue->moved : message->data + (queue->moved - head);
    const ssize_t moved =
        sends ? send(connection->socket, at, left, MSG_NOSIGNAL) : recv(connection->socket, at, left, 0);
    if (moved < 0 && (errno == EAGAIN || errno == EINTR)) break;
    if (moved <= 0) return fail("the connection has ended");
    queue->moved += (size_t)moved;
  }
  return SENNIT_SUCCESS;
}

static sennit_status poll_end(void* handle) {
  Connection* connection = handle;
  const sennit_status status = advance(connection, &connection->receives, &connection->progress->received);
  return status != SENNIT_SUCCESS ? status : advance(connection, &connection->sends, &connection->progress->sent);
}

const sennit_transport sennit_transport_v1 = {.struct_size = sizeof(sennit_transport),
                                              .flags = SENNIT_TRANSPORT_USES_SOCKET,
                                              .start = start,
                                              .describe = describe,
                                              .open = open_end,
                                              .connect = connect_end,
                                              .send = send_message,
                                              .receive = receive_message,
                                              .poll = poll_end,
                                              .close = free};
