// What nvcc provides without an #include, declared for clang-tidy. Add to it when a kernel uses something new.
#pragma once
#pragma clang system_header

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __grid_constant__

#include <__clang_cuda_builtin_vars.h>
#include <stdlib.h>

struct uint3 {
  unsigned x, y, z;
};
struct alignas(16) int4 {
  int x, y, z, w;
};
struct dim3 {
  dim3(unsigned x, unsigned y = 1, unsigned z = 1);
};

struct cudaFuncAttributes {};
template <class Kernel>
int cudaFuncGetAttributes(cudaFuncAttributes*, Kernel*);
int cudaConfigureCall(dim3 grid, dim3 block, size_t shared_bytes = 0, struct CUstream_st* stream = nullptr);

// Clang's <new> refers to these.
extern "C" __device__ void* malloc(size_t);
extern "C" __device__ void free(void*);

__device__ void __syncwarp(unsigned mask = ~0U);
__device__ int __all_sync(unsigned mask, int predicate);
__device__ int __any_sync(unsigned mask, int predicate);
__device__ unsigned __ballot_sync(unsigned mask, int predicate);
template <class T>
__device__ T __shfl_sync(unsigned mask, T value, int lane, int width = 32);

__device__ int atomicAdd(int*, int);
__device__ int atomicAdd_system(int*, int);
__device__ int __popc(unsigned);
__device__ int __ffs(int);
__device__ unsigned __float_as_uint(float);
__device__ float __uint_as_float(unsigned);
__device__ long long __double_as_longlong(double);
__device__ double __longlong_as_double(long long);

template <class A, class B>
__device__ decltype(A() + B()) min(A, B);
template <class A, class B>
__device__ decltype(A() + B()) max(A, B);
__device__ float fminf(float, float);
__device__ float fmaxf(float, float);
__device__ double fmin(double, double);
__device__ double fmax(double, double);
__device__ float fabsf(float);
__device__ bool isinf(float);
__device__ bool isinf(double);
__device__ bool isnan(float);
__device__ bool isnan(double);
