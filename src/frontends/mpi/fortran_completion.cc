// Fortran's MPI_Wait, MPI_Test and their kin.
#include <memory>
#include <new>

#include "fortran.h"

namespace sennit::mpi {
namespace {

bool is_ignored(const void* status) {
#ifdef OPEN_MPI
  return status == MPI_F_STATUS_IGNORE || status == MPI_F_STATUSES_IGNORE;
#else
  return status == MPI_F08_STATUS_IGNORE || status == MPI_F08_STATUSES_IGNORE;
#endif
}

// On the stack, unless it is long. Null if there is no memory.
template <class T>
class Array {
 public:
  explicit Array(int count) : long_(count > kShort ? new (std::nothrow) T[count] : nullptr), is_long_(count > kShort) {}
  T* data() { return is_long_ ? long_.get() : short_; }

 private:
  static constexpr int kShort = 16;
  T short_[kShort];
  std::unique_ptr<T[]> long_;
  bool is_long_;
};

// Runs `call` on C's forms of `count` requests and of room for `room` statuses. The statuses are converted both ways,
// so that those that the call does not fill stay as they were.
template <class Call>
void in_c(int count, Out requests, int room, Out statuses, Out ierror, Call call) {
  constexpr size_t kStatusSize = sizeof(MPI_Status) / sizeof(MPI_Fint);
  const bool ignored = is_ignored(statuses);
  if (ignored) room = 0;
  Array<MPI_Request> request_array(count);
  Array<MPI_Status> status_array(room);
  MPI_Request* c_requests = request_array.data();
  MPI_Status* c_statuses = status_array.data();
  if (c_requests == nullptr || c_statuses == nullptr) {
    return give(ierror, raise_no_memory(MPI_COMM_WORLD, "a wait or test"));
  }
  for (int i = 0; i < count; ++i) c_requests[i] = MPI_Request_f2c(requests[i]);
  for (int i = 0; i < room; ++i) PMPI_Status_f2c(statuses + i * kStatusSize, &c_statuses[i]);
  give(ierror, call(c_requests, ignored ? MPI_STATUSES_IGNORE : c_statuses));
  for (int i = 0; i < count; ++i) {
    if (c_requests[i] == MPI_REQUEST_NULL) requests[i] = MPI_Request_c2f(MPI_REQUEST_NULL);
  }
  for (int i = 0; i < room; ++i) PMPI_Status_c2f(&c_statuses[i], statuses + i * kStatusSize);
}

void count_from_one(Out indices, int count) {
  for (int i = 0; i < count; ++i) indices[i] += indices[i] != MPI_UNDEFINED ? 1 : 0;
}

}  // namespace

SENNIT_FORTRAN(wait, Out request, Out status, Out ierror) { in_c(1, request, 1, status, ierror, MPI_Wait); }

SENNIT_FORTRAN(test, Out request, Out flag, Out status, Out ierror) {
  in_c(1, request, 1, status, ierror, [&](MPI_Request* r, MPI_Status* s) { return MPI_Test(r, flag, s); });
}

SENNIT_FORTRAN(request_get_status, In request, Out flag, Out status, Out ierror) {
  MPI_Fint copy = *request;
  in_c(1, &copy, 1, status, ierror, [&](MPI_Request* r, MPI_Status* s) { return MPI_Request_get_status(*r, flag, s); });
}

SENNIT_FORTRAN(waitall, In count, Out requests, Out statuses, Out ierror) {
  in_c(*count, requests, *count, statuses, ierror,
       [&](MPI_Request* r, MPI_Status* s) { return MPI_Waitall(*count, r, s); });
}

SENNIT_FORTRAN(testall, In count, Out requests, Out flag, Out statuses, Out ierror) {
  in_c(*count, requests, *count, statuses, ierror,
       [&](MPI_Request* r, MPI_Status* s) { return MPI_Testall(*count, r, flag, s); });
}

SENNIT_FORTRAN(waitany, In count, Out requests, Out index, Out status, Out ierror) {
  in_c(*count, requests, 1, status, ierror,
       [&](MPI_Request* r, MPI_Status* s) { return MPI_Waitany(*count, r, index, s); });
  count_from_one(index, 1);
}

SENNIT_FORTRAN(testany, In count, Out requests, Out index, Out flag, Out status, Out ierror) {
  in_c(*count, requests, 1, status, ierror,
       [&](MPI_Request* r, MPI_Status* s) { return MPI_Testany(*count, r, index, flag, s); });
  count_from_one(index, 1);
}

SENNIT_FORTRAN(waitsome, In count, Out requests, Out completed, Out indices, Out statuses, Out ierror) {
  *completed = 0;
  in_c(*count, requests, *count, statuses, ierror,
       [&](MPI_Request* r, MPI_Status* s) { return MPI_Waitsome(*count, r, completed, indices, s); });
  count_from_one(indices, *completed);
}

SENNIT_FORTRAN(testsome, In count, Out requests, Out completed, Out indices, Out statuses, Out ierror) {
  *completed = 0;
  in_c(*count, requests, *count, statuses, ierror,
       [&](MPI_Request* r, MPI_Status* s) { return MPI_Testsome(*count, r, completed, indices, s); });
  count_from_one(indices, *completed);
}

}  // namespace sennit::mpi
