// Our declarations, held against NVIDIA's header.
#include <gtest/gtest.h>

#include <cstdlib>

#ifndef NCCL_HEADER

TEST(NcclDeclarations, NeedTheHeader) {
  ASSERT_STRNE(std::getenv("CI"), "true") << "nccl.h was not found. ./dev installs it.";
  GTEST_SKIP() << "nccl.h was not found";
}

#else

#include <nccl.h>
#include <sennit/sennit.h>

#define SENNIT_NCCL_API
#include "frontends/nccl/declarations.h"

namespace {

namespace ours = sennit::nccl;

// The type that NVIDIA's header has for one of ours.
template <class T>
struct Theirs : std::type_identity<T> {};
template <class T>
struct Theirs<T*> : std::type_identity<typename Theirs<T>::type*> {};
template <class T>
struct Theirs<const T> : std::type_identity<const typename Theirs<T>::type> {};
template <class R, class... Arguments>
struct Theirs<R(Arguments...)> : std::type_identity<typename Theirs<R>::type(typename Theirs<Arguments>::type...)> {};

#define PAIR(our, their) \
  template <>            \
  struct Theirs<ours::our> : std::type_identity<their> {}
PAIR(Result, ncclResult_t);
PAIR(DataType, ncclDataType_t);
PAIR(Op, ncclRedOp_t);
PAIR(Residence, ncclScalarResidence_t);
PAIR(Communicator, ncclComm);
PAIR(Window, std::remove_pointer_t<ncclWindow_t>);
PAIR(UniqueId, ncclUniqueId);
PAIR(Config, ncclConfig_t);
PAIR(SimInfo, ncclSimInfo_t);
#if NCCL_VERSION_CODE >= 23200
PAIR(MemoryStat, ncclCommMemStat_t);
PAIR(CallConfig, ncclCollConfig_t);
PAIR(EncryptionConfig, ncclEncryptionConfig_t);
#endif

#define EXPECT_SAME_SIGNATURE(name) \
  EXPECT_TRUE((std::is_same_v<Theirs<decltype(ours::name)>::type, decltype(::name)>)) << #name
#define EXPECT_SAME_FIELD(Struct, our, their)                                   \
  EXPECT_EQ(std::pair(offsetof(ours::Struct, our), sizeof(ours::Struct{}.our)), \
            std::pair(offsetof(Theirs<ours::Struct>::type, their), sizeof(Theirs<ours::Struct>::type{}.their)))

TEST(NcclDeclarations, FunctionsHaveTheSameSignatures) {
  EXPECT_SAME_SIGNATURE(ncclGetErrorString);
  EXPECT_SAME_SIGNATURE(ncclGetLastError);
  EXPECT_SAME_SIGNATURE(ncclGetVersion);
  EXPECT_SAME_SIGNATURE(ncclGetUniqueId);
  EXPECT_SAME_SIGNATURE(ncclCommInitRank);
  EXPECT_SAME_SIGNATURE(ncclCommInitRankConfig);
  EXPECT_SAME_SIGNATURE(ncclCommInitRankScalable);
  EXPECT_SAME_SIGNATURE(ncclCommInitAll);
  EXPECT_SAME_SIGNATURE(ncclCommSplit);
  EXPECT_SAME_SIGNATURE(ncclCommShrink);
  EXPECT_SAME_SIGNATURE(ncclCommFinalize);
  EXPECT_SAME_SIGNATURE(ncclCommDestroy);
  EXPECT_SAME_SIGNATURE(ncclCommAbort);
  EXPECT_SAME_SIGNATURE(ncclCommGetAsyncError);
  EXPECT_SAME_SIGNATURE(ncclCommCount);
  EXPECT_SAME_SIGNATURE(ncclCommUserRank);
  EXPECT_SAME_SIGNATURE(ncclCommCuDevice);
  EXPECT_SAME_SIGNATURE(ncclRedOpCreatePreMulSum);
  EXPECT_SAME_SIGNATURE(ncclRedOpDestroy);
  EXPECT_SAME_SIGNATURE(ncclMemAlloc);
  EXPECT_SAME_SIGNATURE(ncclMemFree);
  EXPECT_SAME_SIGNATURE(ncclCommRegister);
  EXPECT_SAME_SIGNATURE(ncclCommDeregister);
  EXPECT_SAME_SIGNATURE(ncclCommWindowRegister);
  EXPECT_SAME_SIGNATURE(ncclCommWindowDeregister);
  EXPECT_SAME_SIGNATURE(ncclAllReduce);
  EXPECT_SAME_SIGNATURE(ncclReduce);
  EXPECT_SAME_SIGNATURE(ncclReduceScatter);
  EXPECT_SAME_SIGNATURE(ncclBroadcast);
  EXPECT_SAME_SIGNATURE(ncclAllGather);
  EXPECT_SAME_SIGNATURE(ncclBcast);
  EXPECT_SAME_SIGNATURE(ncclSend);
  EXPECT_SAME_SIGNATURE(ncclRecv);
  EXPECT_SAME_SIGNATURE(ncclGroupStart);
  EXPECT_SAME_SIGNATURE(ncclGroupEnd);
  EXPECT_SAME_SIGNATURE(ncclGroupSimulateEnd);
#if NCCL_VERSION_CODE >= 22809
  EXPECT_SAME_SIGNATURE(ncclCommRevoke);
  EXPECT_SAME_SIGNATURE(ncclAlltoAll);
  EXPECT_SAME_SIGNATURE(ncclGather);
  EXPECT_SAME_SIGNATURE(ncclScatter);
#endif
#if NCCL_VERSION_CODE >= 23200
  EXPECT_SAME_SIGNATURE(ncclCommGetUniqueId);
  EXPECT_SAME_SIGNATURE(ncclCommGrow);
  EXPECT_SAME_SIGNATURE(ncclCommMemStats);
  EXPECT_SAME_SIGNATURE(ncclWinGetUserPtr);
  EXPECT_SAME_SIGNATURE(ncclAllReduceConfig);
  EXPECT_SAME_SIGNATURE(ncclReduceConfig);
  EXPECT_SAME_SIGNATURE(ncclReduceScatterConfig);
  EXPECT_SAME_SIGNATURE(ncclBroadcastConfig);
  EXPECT_SAME_SIGNATURE(ncclAllGatherConfig);
  EXPECT_SAME_SIGNATURE(ncclAlltoAllConfig);
  EXPECT_SAME_SIGNATURE(ncclGatherConfig);
  EXPECT_SAME_SIGNATURE(ncclScatterConfig);
  EXPECT_SAME_SIGNATURE(ncclSetEncryption);
#endif
}

TEST(NcclDeclarations, StructsHaveTheSameLayouts) {
  EXPECT_EQ(sizeof(ours::UniqueId), sizeof(ncclUniqueId));
  EXPECT_EQ(sizeof(ours::SimInfo), sizeof(ncclSimInfo_t));
  EXPECT_SAME_FIELD(Config, preamble.size, size);
  EXPECT_SAME_FIELD(Config, preamble.magic, magic);
  EXPECT_SAME_FIELD(Config, preamble.version, version);
  EXPECT_SAME_FIELD(Config, blocking, blocking);
  EXPECT_SAME_FIELD(Config, most_blocks, maxCTAs);
  EXPECT_SAME_FIELD(Config, network, netName);
  EXPECT_SAME_FIELD(Config, traffic_class, trafficClass);
  EXPECT_SAME_FIELD(Config, name, commName);
  EXPECT_SAME_FIELD(SimInfo, microseconds, estimatedTime);
#if NCCL_VERSION_CODE >= 23200
  EXPECT_SAME_FIELD(CallConfig, algorithms, algSelection);
  EXPECT_SAME_FIELD(CallConfig, insists_on_algorithms, forceAlgSelection);
  EXPECT_SAME_FIELD(CallConfig, launch_event, launchCompletionEvent);
  EXPECT_SAME_FIELD(EncryptionConfig, mode, mode);
#endif
}

TEST(NcclDeclarations, ConstantsHaveTheSameValues) {
  const ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  const ncclSimInfo_t info = NCCL_SIM_INFO_INITIALIZER;
  EXPECT_EQ(ours::SimInfo().microseconds, info.estimatedTime);
  const std::pair<int64_t, int64_t> pairs[] = {{ours::kMagic, config.magic},
                                               {ours::kSimInfoMagic, info.magic},
                                               {ours::kUnset, config.blocking},
                                               {ours::kNoColor, NCCL_SPLIT_NOCOLOR},
                                               {ours::kShrinkAbort, NCCL_SHRINK_ABORT},
                                               {ours::kCudaError, ncclUnhandledCudaError},
                                               {ours::kSuccess, ncclSuccess},
                                               {ours::kSystemError, ncclSystemError},
                                               {ours::kInternalError, ncclInternalError},
                                               {ours::kInvalidArgument, ncclInvalidArgument},
                                               {ours::kInvalidUsage, ncclInvalidUsage},
                                               {ours::kRemoteError, ncclRemoteError},
                                               {ours::kInProgress, ncclInProgress},
                                               {ours::kScalarOnDevice, ncclScalarDevice},
                                               {ours::kScalarOnHost, ncclScalarHostImmediate},
                                               {ours::kTypeCount, ncclNumTypes},
                                               {ours::kOpCount, ncclNumOps},
                                               {SENNIT_INT8, ncclInt8},
                                               {SENNIT_UINT8, ncclUint8},
                                               {SENNIT_INT32, ncclInt32},
                                               {SENNIT_UINT32, ncclUint32},
                                               {SENNIT_INT64, ncclInt64},
                                               {SENNIT_UINT64, ncclUint64},
                                               {SENNIT_FLOAT16, ncclFloat16},
                                               {SENNIT_FLOAT32, ncclFloat32},
                                               {SENNIT_FLOAT64, ncclFloat64},
                                               {SENNIT_BFLOAT16, ncclBfloat16},
                                               {SENNIT_FLOAT8_E4M3, ncclFloat8e4m3},
                                               {SENNIT_FLOAT8_E5M2, ncclFloat8e5m2},
                                               {SENNIT_SUM, ncclSum},
                                               {SENNIT_PROD, ncclProd},
                                               {SENNIT_MAX, ncclMax},
                                               {SENNIT_MIN, ncclMin},
                                               {SENNIT_AVG, ncclAvg}};
  for (const auto& pair : pairs) EXPECT_EQ(pair.first, pair.second) << "pair " << &pair - pairs;
}

}  // namespace

#endif
