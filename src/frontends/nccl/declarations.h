// All that the library exports. The build reads the names from here, so each stays on its macro's line.
#pragma once

#include "types.h"

// A test defines it as nothing, to have these beside NVIDIA's.
#ifndef SENNIT_NCCL_API
#define SENNIT_NCCL_API extern "C" __attribute__((visibility("default")))
#endif

namespace sennit::nccl {

// errors.cc
SENNIT_NCCL_API const char* ncclGetErrorString(Result result);
SENNIT_NCCL_API const char* ncclGetLastError(Communicator* comm);

// api_init.cc
SENNIT_NCCL_API Result ncclGetVersion(int* version);
SENNIT_NCCL_API Result ncclGetUniqueId(UniqueId* id);
SENNIT_NCCL_API Result ncclCommGetUniqueId(Communicator* comm, UniqueId* id);
SENNIT_NCCL_API Result ncclCommInitRank(Communicator** comm, int size, UniqueId id, int rank);
SENNIT_NCCL_API Result ncclCommInitRankConfig(Communicator** comm, int size, UniqueId id, int rank, Config* config);
SENNIT_NCCL_API Result ncclCommInitRankScalable(Communicator** comm, int size, int rank, int id_count, UniqueId* ids,
                                                Config* config);
SENNIT_NCCL_API Result ncclCommInitAll(Communicator** comms, int size, const int* devices);
SENNIT_NCCL_API Result ncclCommSplit(Communicator* comm, int color, int key, Communicator** child, Config* config);
SENNIT_NCCL_API Result ncclCommShrink(Communicator* comm, int* excluded, int excluded_count, Communicator** child,
                                      Config* config, int flags);
SENNIT_NCCL_API Result ncclCommGrow(Communicator* comm, int size, const UniqueId* id, int rank, Communicator** child,
                                    Config* config);
SENNIT_NCCL_API void ncclResetDebugInit();
SENNIT_NCCL_API void ncclResetDebugInitInternal();

// api_comm.cc
SENNIT_NCCL_API Result ncclCommFinalize(Communicator* comm);
SENNIT_NCCL_API Result ncclCommRevoke(Communicator* comm, int flags);
SENNIT_NCCL_API Result ncclCommDestroy(Communicator* comm);
SENNIT_NCCL_API Result ncclCommAbort(Communicator* comm);
SENNIT_NCCL_API Result ncclCommGetAsyncError(Communicator* comm, Result* state);
SENNIT_NCCL_API Result ncclCommCount(Communicator* comm, int* size);
SENNIT_NCCL_API Result ncclCommUserRank(Communicator* comm, int* rank);
SENNIT_NCCL_API Result ncclCommCuDevice(Communicator* comm, int* device);
SENNIT_NCCL_API Result ncclCommMemStats(Communicator* comm, MemoryStat stat, uint64_t* value);
SENNIT_NCCL_API Result ncclRedOpCreatePreMulSum(Op* op, void* scalar, DataType type, Residence residence,
                                                Communicator* comm);
SENNIT_NCCL_API Result ncclRedOpDestroy(Op op, Communicator* comm);

// api_memory.cc
SENNIT_NCCL_API Result ncclMemAlloc(void** pointer, size_t bytes);
SENNIT_NCCL_API Result ncclMemFree(void* pointer);
SENNIT_NCCL_API Result ncclCommRegister(Communicator* comm, void* pointer, size_t bytes, void** handle);
SENNIT_NCCL_API Result ncclCommDeregister(Communicator* comm, void* handle);
SENNIT_NCCL_API Result ncclCommWindowRegister(Communicator* comm, void* pointer, size_t bytes, Window** window,
                                              int flags);
SENNIT_NCCL_API Result ncclCommWindowDeregister(Communicator* comm, Window* window);
SENNIT_NCCL_API Result ncclWinGetUserPtr(Communicator* comm, Window* window, void** pointer);

// api_collectives.cc
SENNIT_NCCL_API Result ncclAllReduce(const void* input, void* output, size_t count, DataType type, Op op,
                                     Communicator* comm, Stream stream);
SENNIT_NCCL_API Result ncclReduce(const void* input, void* output, size_t count, DataType type, Op op, int root,
                                  Communicator* comm, Stream stream);
SENNIT_NCCL_API Result ncclReduceScatter(const void* input, void* output, size_t count, DataType type, Op op,
                                         Communicator* comm, Stream stream);
SENNIT_NCCL_API Result ncclBroadcast(const void* input, void* output, size_t count, DataType type, int root,
                                     Communicator* comm, Stream stream);
SENNIT_NCCL_API Result ncclAllGather(const void* input, void* output, size_t count, DataType type, Communicator* comm,
                                     Stream stream);
SENNIT_NCCL_API Result ncclAlltoAll(const void* input, void* output, size_t count, DataType type, Communicator* comm,
                                    Stream stream);
SENNIT_NCCL_API Result ncclGather(const void* input, void* output, size_t count, DataType type, int root,
                                  Communicator* comm, Stream stream);
SENNIT_NCCL_API Result ncclScatter(const void* input, void* output, size_t count, DataType type, int root,
                                   Communicator* comm, Stream stream);
SENNIT_NCCL_API Result ncclAllReduceConfig(const void* input, void* output, size_t count, DataType type, Op op,
                                           Communicator* comm, Stream stream, const CallConfig* config);
SENNIT_NCCL_API Result ncclReduceConfig(const void* input, void* output, size_t count, DataType type, Op op, int root,
                                        Communicator* comm, Stream stream, const CallConfig* config);
SENNIT_NCCL_API Result ncclReduceScatterConfig(const void* input, void* output, size_t count, DataType type, Op op,
                                               Communicator* comm, Stream stream, const CallConfig* config);
SENNIT_NCCL_API Result ncclBroadcastConfig(const void* input, void* output, size_t count, DataType type, int root,
                                           Communicator* comm, Stream stream, const CallConfig* config);
SENNIT_NCCL_API Result ncclAllGatherConfig(const void* input, void* output, size_t count, DataType type,
                                           Communicator* comm, Stream stream, const CallConfig* config);
SENNIT_NCCL_API Result ncclAlltoAllConfig(const void* input, void* output, size_t count, DataType type,
                                          Communicator* comm, Stream stream, const CallConfig* config);
SENNIT_NCCL_API Result ncclGatherConfig(const void* input, void* output, size_t count, DataType type, int root,
                                        Communicator* comm, Stream stream, const CallConfig* config);
SENNIT_NCCL_API Result ncclScatterConfig(const void* input, void* output, size_t count, DataType type, int root,
                                         Communicator* comm, Stream stream, const CallConfig* config);
SENNIT_NCCL_API Result ncclBcast(void* buffer, size_t count, DataType type, int root, Communicator* comm,
                                 Stream stream);
SENNIT_NCCL_API Result ncclSend(const void* input, size_t count, DataType type, int peer, Communicator* comm,
                                Stream stream);
SENNIT_NCCL_API Result ncclRecv(void* output, size_t count, DataType type, int peer, Communicator* comm, Stream stream);
SENNIT_NCCL_API Result ncclGroupStart();
SENNIT_NCCL_API Result ncclGroupEnd();
SENNIT_NCCL_API Result ncclGroupSimulateEnd(SimInfo* info);

// api_unsupported.cc
SENNIT_NCCL_API Result ncclSetEncryption(const EncryptionConfig* config);
SENNIT_NCCL_API Team ncclTeamWorld(Communicator* comm);
SENNIT_NCCL_API Team ncclTeamRail(Communicator* comm);
SENNIT_NCCL_API Team ncclTeamLsa(Communicator* comm);
SENNIT_NCCL_API Team ncclTeamCft(Communicator* comm);
SENNIT_NCCL_API Team ncclTeamCftMultimem(Communicator* comm);
SENNIT_NCCL_API int ncclTeamRankToWorld(Communicator* comm, Team team, int rank);
SENNIT_NCCL_API int ncclTeamRankToLsa(Communicator* comm, Team team, int rank);
// These read no argument, so none is declared.
SENNIT_NCCL_API int ncclLLA2ACalcSlots();
SENNIT_NCCL_API void ncclParamDumpAll();
SENNIT_NCCL_API Result ncclCommSuspend();
SENNIT_NCCL_API Result ncclCommResume();
SENNIT_NCCL_API Result ncclPutSignal();
SENNIT_NCCL_API Result ncclSignal();
SENNIT_NCCL_API Result ncclWaitSignal();
SENNIT_NCCL_API Result ncclCommQueryProperties();
SENNIT_NCCL_API Result ncclDevCommCreate();
SENNIT_NCCL_API Result ncclDevCommDestroy();
SENNIT_NCCL_API Result ncclGetLsaDevicePointer();
SENNIT_NCCL_API Result ncclGetLsaMultimemDevicePointer();
SENNIT_NCCL_API Result ncclGetMultimemDevicePointer();
SENNIT_NCCL_API Result ncclGetPeerDevicePointer();
SENNIT_NCCL_API Result ncclGetCftDeviceLeInfo();
SENNIT_NCCL_API Result ncclGetMultimemDeviceLeInfo();
SENNIT_NCCL_API Result ncclGetPeerDeviceLeInfo();
SENNIT_NCCL_API Result ncclGinBarrierCreateRequirement();
SENNIT_NCCL_API Result ncclGinInboxA2ACreateRequirement();
SENNIT_NCCL_API Result ncclGinOutboxCreateRequirement();
SENNIT_NCCL_API Result ncclLLA2ACreateRequirement();
SENNIT_NCCL_API Result ncclLsaBarrierCreateRequirement();
SENNIT_NCCL_API Result ncclParamBind();
SENNIT_NCCL_API Result ncclParamGet();
SENNIT_NCCL_API Result ncclParamGetAllParameterKeys();
SENNIT_NCCL_API Result ncclParamGetParameter();
SENNIT_NCCL_API Result ncclParamGetStr();
SENNIT_NCCL_API Result ncclParamGetI8();
SENNIT_NCCL_API Result ncclParamGetI16();
SENNIT_NCCL_API Result ncclParamGetI32();
SENNIT_NCCL_API Result ncclParamGetI64();
SENNIT_NCCL_API Result ncclParamGetU8();
SENNIT_NCCL_API Result ncclParamGetU16();
SENNIT_NCCL_API Result ncclParamGetU32();
SENNIT_NCCL_API Result ncclParamGetU64();

}  // namespace sennit::nccl
