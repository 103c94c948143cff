// Calls for features that Sennit lacks. Programs import them all the same, and would not load without them.
#include "communicator.h"
#include "config.h"
#include "declarations.h"

namespace sennit::nccl {
namespace {

constexpr const char* kSuspension =
    "a communicator keeps its memory. Lower SENNIT_CUDA_MEMORY, or destroy the communicator.";
constexpr const char* kOneSided = "it has no one-sided calls. Use ncclSend and ncclRecv.";
constexpr const char* kDeviceApi = "it has no device API. Turn off the program's use of it, and of symmetric memory.";
constexpr const char* kParameters = "it has none of NCCL's parameters. `sennit settings` lists its own.";

Result refuse(const char* function, const char* reason) {
  return guarded(function, [&] { fail(kInvalidUsage, "not supported by Sennit: ", reason); });
}

// No rank can address another's memory from a kernel of the program's, so each is alone in such teams.
constexpr Team kAlone{1, 0, 1};

// Empty on failure.
Team world_of(const char* function, Communicator* handle) {
  Team world{};
  guarded(function, [&] {
    const auto comm = Communicator::find(handle);
    comm->await_formed();
    world = {comm->size(), comm->rank(), 1};
  });
  return world;
}

}  // namespace

Result ncclSetEncryption(const EncryptionConfig* config) {
  return guarded(__func__, [&] {
    if (read_struct(config).mode == 0) return;
    fail(kInvalidUsage, "not supported by Sennit: it does not encrypt. SENNIT_SECRET authenticates connections.");
  });
}

Team ncclTeamWorld(Communicator* comm) { return world_of(__func__, comm); }
Team ncclTeamRail(Communicator* comm) { return world_of(__func__, comm); }
Team ncclTeamLsa(Communicator* /*comm*/) { return kAlone; }
Team ncclTeamCft(Communicator* /*comm*/) { return kAlone; }
Team ncclTeamCftMultimem(Communicator* /*comm*/) { return kAlone; }

int ncclTeamRankToWorld(Communicator* comm, Team team, int rank) {
  return world_of(__func__, comm).rank + (rank - team.rank) * team.stride;
}

int ncclTeamRankToLsa(Communicator* /*comm*/, Team team, int rank) { return (rank - team.rank) * team.stride; }

int ncclLLA2ACalcSlots() {
  refuse(__func__, kDeviceApi);
  return 0;
}

void ncclParamDumpAll() { refuse(__func__, kParameters); }

Result ncclCommSuspend() { return refuse(__func__, kSuspension); }
Result ncclCommResume() { return refuse(__func__, kSuspension); }

Result ncclPutSignal() { return refuse(__func__, kOneSided); }
Result ncclSignal() { return refuse(__func__, kOneSided); }
Result ncclWaitSignal() { return refuse(__func__, kOneSided); }

Result ncclCommQueryProperties() { return refuse(__func__, kDeviceApi); }
Result ncclDevCommCreate() { return refuse(__func__, kDeviceApi); }
Result ncclDevCommDestroy() { return refuse(__func__, kDeviceApi); }
Result ncclGetLsaDevicePointer() { return refuse(__func__, kDeviceApi); }
Result ncclGetLsaMultimemDevicePointer() { return refuse(__func__, kDeviceApi); }
Result ncclGetMultimemDevicePointer() { return refuse(__func__, kDeviceApi); }
Result ncclGetPeerDevicePointer() { return refuse(__func__, kDeviceApi); }
Result ncclGetCftDeviceLeInfo() { return refuse(__func__, kDeviceApi); }
Result ncclGetMultimemDeviceLeInfo() { return refuse(__func__, kDeviceApi); }
Result ncclGetPeerDeviceLeInfo() { return refuse(__func__, kDeviceApi); }
Result ncclGinBarrierCreateRequirement() { return refuse(__func__, kDeviceApi); }
Result ncclGinInboxA2ACreateRequirement() { return refuse(__func__, kDeviceApi); }
Result ncclGinOutboxCreateRequirement() { return refuse(__func__, kDeviceApi); }
Result ncclLLA2ACreateRequirement() { return refuse(__func__, kDeviceApi); }
Result ncclLsaBarrierCreateRequirement() { return refuse(__func__, kDeviceApi); }

Result ncclParamBind() { return refuse(__func__, kParameters); }
Result ncclParamGet() { return refuse(__func__, kParameters); }
Result ncclParamGetAllParameterKeys() { return refuse(__func__, kParameters); }
Result ncclParamGetParameter() { return refuse(__func__, kParameters); }
Result ncclParamGetStr() { return refuse(__func__, kParameters); }
Result ncclParamGetI8() { return refuse(__func__, kParameters); }
Result ncclParamGetI16() { return refuse(__func__, kParameters); }
Result ncclParamGetI32() { return refuse(__func__, kParameters); }
Result ncclParamGetI64() { return refuse(__func__, kParameters); }
Result ncclParamGetU8() { return refuse(__func__, kParameters); }
Result ncclParamGetU16() { return refuse(__func__, kParameters); }
Result ncclParamGetU32() { return refuse(__func__, kParameters); }
Result ncclParamGetU64() { return refuse(__func__, kParameters); }

}  // namespace sennit::nccl
