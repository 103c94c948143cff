// MPI_Wait, MPI_Test and their kin. Each brings Sennit's requests up to date, and leaves the rest to MPI.
#include <algorithm>
#include <thread>
#include <vector>

#include "registry.h"
#include "request.h"

namespace sennit::mpi {
namespace {

// Sennit's requests among those of one call.
class Ours {
 public:
  Ours(int count, const MPI_Request* handles) : handles_(handles) {
    if (open_requests.load(std::memory_order_relaxed) == 0 || handles == nullptr) return;
    for (int index = 0; index < count; ++index) {
      if (auto request = Request::find(handles[index])) entries_.push_back({index, std::move(request)});
    }
  }

  bool empty() const { return entries_.empty(); }

  void wait() {
    for (const Entry& entry : entries_) entry.request->wait();
  }

  void test() {
    bool all = true;
    for (const Entry& entry : entries_) all &= entry.request->test();
    if (!all) std::this_thread::yield();  // the worker may be bound to this core too
  }

  // After MPI's call that returned `result` and completed at most one request.
  int conclude_one(int result) {
    for (const Entry& entry : entries_) {
      if (result == MPI_SUCCESS && was_completed(entry)) return entry.request->conclude();
    }
    return result;
  }

  // After one that filled `*count` statuses: for the requests in `indices`, or else for all.
  int conclude_many(int result, const int* count, const int* indices, MPI_Status* statuses) {
    for (const Entry& entry : entries_) {
      const int error = was_completed(entry) ? entry.request->conclude() : MPI_SUCCESS;
      if (error == MPI_SUCCESS) continue;
      if (statuses != MPI_STATUSES_IGNORE) {
        for (int i = 0; result == MPI_SUCCESS && i < *count; ++i) statuses[i].MPI_ERROR = MPI_SUCCESS;
        const auto at = indices != nullptr ? std::find(indices, indices + *count, entry.index) - indices : entry.index;
        statuses[at].MPI_ERROR = error;
      }
      result = MPI_ERR_IN_STATUS;
    }
    return result;
  }

 private:
  struct Entry {
    int index;
    std::shared_ptr<Request> request;
  };

  bool was_completed(const Entry& entry) const { return handles_[entry.index] == MPI_REQUEST_NULL; }

  const MPI_Request* handles_;
  std::vector<Entry> entries_;
};

template <class Body>
int with_ours(const char* call, int count, const MPI_Request* handles, Body body) {
  try {
    Ours ours(count, handles);
    return body(ours);
  } catch (const std::bad_alloc&) {
    return raise_no_memory(MPI_COMM_WORLD, call);
  }
}

}  // namespace

SENNIT_MPI_EXPORT int MPI_Wait(MPI_Request* request, MPI_Status* status) {
  return with_ours(__func__, 1, request, [&](Ours& ours) {
    ours.wait();
    return ours.conclude_one(PMPI_Wait(request, status));
  });
}

SENNIT_MPI_EXPORT int MPI_Test(MPI_Request* request, int* flag, MPI_Status* status) {
  return with_ours(__func__, 1, request, [&](Ours& ours) {
    ours.test();
    return ours.conclude_one(PMPI_Test(request, flag, status));
  });
}

SENNIT_MPI_EXPORT int MPI_Request_get_status(MPI_Request request, int* flag, MPI_Status* status) {
  return with_ours(__func__, 1, &request, [&](Ours& ours) {
    ours.test();
    return PMPI_Request_get_status(request, flag, status);
  });
}

SENNIT_MPI_EXPORT int MPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status array_of_statuses[]) {
  return with_ours(__func__, count, array_of_requests, [&](Ours& ours) {
    ours.wait();
    return ours.conclude_many(PMPI_Waitall(count, array_of_requests, array_of_statuses), &count, nullptr,
                              array_of_statuses);
  });
}

SENNIT_MPI_EXPORT int MPI_Testall(int count, MPI_Request array_of_requests[], int* flag,
                                  MPI_Status array_of_statuses[]) {
  return with_ours(__func__, count, array_of_requests, [&](Ours& ours) {
    ours.test();
    return ours.conclude_many(PMPI_Testall(count, array_of_requests, flag, array_of_statuses), &count, nullptr,
                              array_of_statuses);
  });
}

SENNIT_MPI_EXPORT int MPI_Waitany(int count, MPI_Request array_of_requests[], int* index, MPI_Status* status) {
  return with_ours(__func__, count, array_of_requests, [&](Ours& ours) {
    if (ours.empty()) return PMPI_Waitany(count, array_of_requests, index, status);
    int result = MPI_SUCCESS;
    for (int found = 0; found == 0 && result == MPI_SUCCESS;) {
      ours.test();
      result = PMPI_Testany(count, array_of_requests, index, &found, status);
    }
    return ours.conclude_one(result);
  });
}

SENNIT_MPI_EXPORT int MPI_Testany(int count, MPI_Request array_of_requests[], int* index, int* flag,
                                  MPI_Status* status) {
  return with_ours(__func__, count, array_of_requests, [&](Ours& ours) {
    ours.test();
    return ours.conclude_one(PMPI_Testany(count, array_of_requests, index, flag, status));
  });
}

SENNIT_MPI_EXPORT int MPI_Waitsome(int incount, MPI_Request array_of_requests[], int* outcount, int array_of_indices[],
                                   MPI_Status array_of_statuses[]) {
  return with_ours(__func__, incount, array_of_requests, [&](Ours& ours) {
    if (ours.empty()) return PMPI_Waitsome(incount, array_of_requests, outcount, array_of_indices, array_of_statuses);
    int result = MPI_SUCCESS;
    do {
      ours.test();
      result = PMPI_Testsome(incount, array_of_requests, outcount, array_of_indices, array_of_statuses);
    } while (result == MPI_SUCCESS && *outcount == 0);
    return ours.conclude_many(result, outcount, array_of_indices, array_of_statuses);
  });
}

SENNIT_MPI_EXPORT int MPI_Testsome(int incount, MPI_Request array_of_requests[], int* outcount, int array_of_indices[],
                                   MPI_Status array_of_statuses[]) {
  return with_ours(__func__, incount, array_of_requests, [&](Ours& ours) {
    ours.test();
    const int result = PMPI_Testsome(incount, array_of_requests, outcount, array_of_indices, array_of_statuses);
    return ours.conclude_many(result, outcount, array_of_indices, array_of_statuses);
  });
}

}  // namespace sennit::mpi
