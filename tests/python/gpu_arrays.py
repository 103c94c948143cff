"""A script: sums arrays on two GPUs of the CUDA runtime that it is given."""

import ctypes
import sys

import numpy as np

import sennit

cuda = ctypes.CDLL(sys.argv[1])
open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
BY_ADDRESS = 4  # cudaMemcpyDefault


class GpuArray:
    """NumPy makes the capsule, and its address and device are then changed."""

    def __init__(self, device, values):
        self.device, self.host = device, np.array(values, np.float32)
        self.address, self.stream = ctypes.c_void_p(), ctypes.c_void_p()
        assert cuda.cudaSetDevice(device) == 0
        assert cuda.cudaStreamCreate(ctypes.byref(self.stream)) == 0
        assert cuda.cudaMalloc(ctypes.byref(self.address), ctypes.c_size_t(self.host.nbytes)) == 0
        self.copy(self.address, self.host.ctypes)

    def copy(self, to, source):
        assert cuda.cudaMemcpyAsync(to, source, ctypes.c_size_t(self.host.nbytes), BY_ADDRESS, self.stream) == 0
        assert cuda.cudaStreamSynchronize(self.stream) == 0

    def __dlpack_device__(self):
        return 2, self.device

    def __dlpack__(self, *, stream):
        assert stream == self.stream.value
        capsule = self.host.__dlpack__()
        tensor = open_capsule(capsule, b"dltensor")
        ctypes.c_void_p.from_address(tensor).value = self.address.value
        (ctypes.c_int32 * 2).from_address(tensor + 8)[:] = self.__dlpack_device__()
        return capsule


comms, arrays = sennit.Communicator.local(2), [GpuArray(0, [1, 2]), GpuArray(1, [10, 20])]
with sennit.group():
    for comm, array in zip(comms, arrays, strict=True):
        comm.all_reduce(array, stream=array.stream.value)
for comm, array in zip(comms, arrays, strict=True):
    array.copy(array.host.ctypes, array.address)
    comm.check()
    print(array.host.tolist())
for comm in comms:
    comm.close()
