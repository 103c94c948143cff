// Names and descriptions of the errors that the simulator gives, and of others that programs commonly mention.
#include <cuda_runtime_api.h>

namespace gpusim::runtime {
namespace {

struct ErrorText {
  cudaError_t code;
  const char* name;
  const char* description;
};

#define GPUSIM_ERROR(code, description) \
  { code, #code, description }
constexpr ErrorText kErrorTexts[] = {
    GPUSIM_ERROR(cudaSuccess, "no error"),
    GPUSIM_ERROR(cudaErrorInvalidValue, "invalid argument"),
    GPUSIM_ERROR(cudaErrorMemoryAllocation, "out of memory"),
    GPUSIM_ERROR(cudaErrorInitializationError, "initialization error: a bad setting, or a fork after the first call"),
    GPUSIM_ERROR(cudaErrorCudartUnloading, "the runtime is shutting down"),
    GPUSIM_ERROR(cudaErrorInvalidConfiguration, "invalid grid or block size"),
    GPUSIM_ERROR(cudaErrorInvalidSymbol, "invalid device symbol"),
    GPUSIM_ERROR(cudaErrorInvalidMemcpyDirection, "invalid direction of copy"),
    GPUSIM_ERROR(cudaErrorStubLibrary, "the driver is a stub"),
    GPUSIM_ERROR(cudaErrorInsufficientDriver, "the CUDA driver is missing or too old for this runtime"),
    GPUSIM_ERROR(cudaErrorDevicesUnavailable, "the device is busy or unavailable"),
    GPUSIM_ERROR(cudaErrorMissingConfiguration, "the launch has no configuration"),
    GPUSIM_ERROR(cudaErrorInvalidDeviceFunction, "invalid device function"),
    GPUSIM_ERROR(cudaErrorNoDevice, "no CUDA device was found"),
    GPUSIM_ERROR(cudaErrorInvalidDevice, "invalid device ordinal"),
    GPUSIM_ERROR(cudaErrorInvalidKernelImage, "invalid kernel image"),
    GPUSIM_ERROR(cudaErrorDeviceUninitialized, "invalid device context"),
    GPUSIM_ERROR(cudaErrorMapBufferObjectFailed, "the buffer could not be mapped"),
    GPUSIM_ERROR(cudaErrorNoKernelImageForDevice, "the program has no kernel image for this device"),
    GPUSIM_ERROR(cudaErrorPeerAccessUnsupported, "these devices have no peer access"),
    GPUSIM_ERROR(cudaErrorInvalidPtx, "the PTX could not be loaded"),
    GPUSIM_ERROR(cudaErrorOperatingSystem, "a system call failed"),
    GPUSIM_ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    GPUSIM_ERROR(cudaErrorIllegalState, "the operation is not valid in this state"),
    GPUSIM_ERROR(cudaErrorSymbolNotFound, "symbol not found"),
    GPUSIM_ERROR(cudaErrorNotReady, "device not ready"),
    GPUSIM_ERROR(cudaErrorIllegalAddress, "illegal memory access on the device"),
    GPUSIM_ERROR(cudaErrorLaunchOutOfResources, "the launch needs too many resources"),
    GPUSIM_ERROR(cudaErrorLaunchTimeout, "a kernel could not finish and was ended"),
    GPUSIM_ERROR(cudaErrorPeerAccessAlreadyEnabled, "peer access was enabled before"),
    GPUSIM_ERROR(cudaErrorPeerAccessNotEnabled, "peer access is not enabled"),
    GPUSIM_ERROR(cudaErrorAssert, "an assertion failed on the device"),
    GPUSIM_ERROR(cudaErrorTooManyPeers, "too many peers"),
    GPUSIM_ERROR(cudaErrorHostMemoryAlreadyRegistered, "some of the memory is registered already"),
    GPUSIM_ERROR(cudaErrorHostMemoryNotRegistered, "the memory is not registered"),
    GPUSIM_ERROR(cudaErrorIllegalInstruction, "illegal instruction on the device"),
    GPUSIM_ERROR(cudaErrorMisalignedAddress, "misaligned address"),
    GPUSIM_ERROR(cudaErrorLaunchFailure, "a kernel failed"),
    GPUSIM_ERROR(cudaErrorCooperativeLaunchTooLarge, "the cooperative launch has more blocks than the device holds"),
    GPUSIM_ERROR(cudaErrorNotPermitted, "operation not permitted"),
    GPUSIM_ERROR(cudaErrorNotSupported, "operation not supported"),
    GPUSIM_ERROR(cudaErrorStreamCaptureUnsupported, "the operation is not allowed during a stream capture"),
    GPUSIM_ERROR(cudaErrorStreamCaptureInvalidated, "an earlier error invalidated the capture"),
    GPUSIM_ERROR(cudaErrorStreamCaptureMerge, "the operation would merge two captures"),
    GPUSIM_ERROR(cudaErrorStreamCaptureUnmatched, "the capture began on another stream"),
    GPUSIM_ERROR(cudaErrorStreamCaptureUnjoined, "the capture has work that was not joined"),
    GPUSIM_ERROR(cudaErrorStreamCaptureIsolation, "captured work would depend on work outside the capture"),
    GPUSIM_ERROR(cudaErrorStreamCaptureImplicit, "the legacy stream would depend on a capturing stream"),
    GPUSIM_ERROR(cudaErrorCapturedEvent, "the event was last recorded in a capture"),
    GPUSIM_ERROR(cudaErrorStreamCaptureWrongThread, "the capture began on another thread"),
    GPUSIM_ERROR(cudaErrorUnknown, "unknown error"),
};
#undef GPUSIM_ERROR

ErrorText text_of(cudaError_t code) {
  for (const ErrorText& text : kErrorTexts) {
    if (text.code == code) return text;
  }
  return {code, "unrecognized error code", "unrecognized error code"};
}

}  // namespace

extern "C" const char* cudaGetErrorName(cudaError_t error) { return text_of(error).name; }
extern "C" const char* cudaGetErrorString(cudaError_t error) { return text_of(error).description; }

}  // namespace gpusim::runtime
