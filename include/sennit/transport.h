/* The interface between Sennit and its network transports. docs/transports.md is the manual.
 *
 * A transport joins two processes by connections. A connection carries messages both ways, in order: each is a 64-bit
 * tag and any number of bytes, and goes to the next buffer that its receiver has posted. Sennit finds the peers,
 * authenticates them, carries addresses between them and watches for their death.
 *
 * Errors   A function that fails calls `explain` and returns an error status. None may exit, abort or throw.
 * Threads  A connection has one thread at a time, not always the same. Different connections run at once.
 * Waiting  Only `start`, `open`, `close` and the registrations may block, and never for the peer.
 * Growth   Structs that begin with `struct_size` may gain fields at the end, and zero is each new field's default. Any
 *          other change comes under a new symbol, and this one stays.
 */
#ifndef SENNIT_TRANSPORT_H
#define SENNIT_TRANSPORT_H

#include "sennit.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A connection has at most this many unfinished sends, and as many unfinished receives. */
#define SENNIT_TRANSPORT_DEPTH 8
#define SENNIT_TRANSPORT_MAX_MESSAGE_BYTES (1 << 30)
#define SENNIT_TRANSPORT_MAX_ADDRESS_BYTES 8192

enum { SENNIT_TRANSPORT_HOST_MEMORY = 1, SENNIT_TRANSPORT_CUDA_MEMORY = 2 };

enum {
  /* Each connection gets an authenticated TCP socket to the peer, and Sennit chooses the interfaces. */
  SENNIT_TRANSPORT_USES_SOCKET = 1,
  /* Sends finish while no receive is posted, as far as buffers allow. So Sennit may post a receive only once it knows
   * where the data belongs. A message that is too long for its buffer must be reported as an arrival. */
  SENNIT_TRANSPORT_RECEIVES_LATE = 2
};

/* What Sennit offers a transport. It lasts as long as the process. */
typedef struct sennit_transport_host {
  size_t struct_size;
  void (*log)(int level, const char* message);
  /* The cause, and if possible the remedy, of the failure that this thread is about to return. It is copied. */
  void (*explain)(const char* text);
  /* A variable's text or its sennit_preset, else NULL. Present if `struct_size` reaches past it. */
  const char* (*variable)(const char* name);
} sennit_transport_host;

/* A port. Sennit zeroes the struct, and sets `struct_size`. */
typedef struct sennit_transport_device {
  size_t struct_size;
  char name[64];
  char bus_id[32];       /* as "0000:3b:00.0", or empty */
  uint64_t network;      /* equal for devices that are likely to reach each other, or 0 */
  uint32_t mbps;         /* megabits a second, or 0 */
  uint32_t memory_kinds; /* those worth trying. Sennit tests CUDA memory with data before it relies on it */
} sennit_transport_device;

typedef struct sennit_transport_arrival {
  uint64_t tag;
  /* As sent, or any number above the capacity if it does not fit. Nothing is written past the end of the buffer. */
  uint64_t bytes;
} sennit_transport_arrival;

/* Sennit zeroes it, and the transport updates it during any call on its connection. */
typedef struct sennit_transport_progress {
  /* Sends whose buffers are free again, and that need no further call to reach the peer. */
  uint64_t sent;
  /* Receives whose data is in place, and visible to running kernels if it is in CUDA memory. */
  uint64_t received;
  /* That of receive number n, from 0, is at n % SENNIT_TRANSPORT_DEPTH. */
  sennit_transport_arrival arrivals[SENNIT_TRANSPORT_DEPTH];
} sennit_transport_progress;

typedef struct sennit_transport_path {
  size_t struct_size;
  sennit_transport_progress* progress; /* outlasts the connection, as does the socket */
  int32_t device;
  int32_t socket; /* non-blocking, with USES_SOCKET; else -1. Sennit closes it */
} sennit_transport_path;

typedef struct sennit_transport_memory {
  size_t struct_size;
  void* start;
  size_t bytes;
  uint32_t kind;
  int32_t dma_buf; /* a descriptor through which to register CUDA memory, or -1 for peer memory */
  uint64_t dma_buf_offset;
} sennit_transport_memory;

typedef struct sennit_transport {
  size_t struct_size;
  uint64_t flags;

  /* Once in a process. A transport with no usable device fails, and explains why. */
  sennit_status (*start)(const sennit_transport_host* host, int32_t* device_count);
  void (*describe)(int32_t device, sennit_transport_device* description);

  /* Makes one end, and writes what the other end needs to find it: at most MAX_ADDRESS_BYTES. */
  sennit_status (*open)(const sennit_transport_path* path, void** connection, void* address, size_t* address_bytes);
  /* Repeated while it returns SENNIT_IN_PROGRESS. Neither end sends or receives until both have succeeded. */
  sennit_status (*connect)(void* connection, const void* peer_address, size_t peer_address_bytes);

  /* Both NULL if any host memory will do. Otherwise each buffer lies in memory registered with its connection. Before
   * `close` all is deregistered, also with operations unfinished, and no other call comes between. */
  sennit_status (*register_memory)(void* connection, const sennit_transport_memory* memory, void** registration);
  void (*deregister_memory)(void* connection, void* registration);

  sennit_status (*send)(void* connection, uint64_t tag, const void* data, size_t bytes, void* registration);
  sennit_status (*receive)(void* connection, void* buffer, size_t capacity, void* registration);
  /* Moves the connection on. Whatever arrived before a failure is counted first. */
  sennit_status (*poll)(void* connection);

  /* Optional. Gives a descriptor and events, as for poll(2), that signal work for `poll`. Returns SENNIT_IN_PROGRESS if
   * there is some already. */
  sennit_status (*watch)(void* connection, int32_t* descriptor, int16_t* events);
  /* Optional. Once all sends are finished: repeated until it succeeds, after which `close` loses none of them. */
  sennit_status (*drain)(void* connection);
  /* In any state. Afterwards no buffer is touched. */
  void (*close)(void* connection);
} sennit_transport;

/* What a plug-in, libsennit_transport_NAME.so, exports. */
SENNIT_API extern const sennit_transport sennit_transport_v1;

#ifdef __cplusplus
}
#endif

#endif
