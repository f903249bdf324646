// Types and helpers for every kernel. No CUDA header is used, so NVRTC alone can build them.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

constexpr int BLOCK = 256;
constexpr int WARP = 32;
constexpr u32 ALL_LANES = 0xffffffff;

#define DEVICE __device__ __forceinline__
#define KERNEL_OF(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#define KERNEL KERNEL_OF(BLOCK)

DEVICE u64 thread_index() { return u64(blockIdx.x) * BLOCK + threadIdx.x; }
DEVICE u32 lane_index() { return threadIdx.x % WARP; }
DEVICE u32 warp_index() { return threadIdx.x / WARP; }
DEVICE u32 bits_below(int bit) { return (1u << bit) - 1; }
DEVICE int lowest_bit(u32 bits) { return __ffs(bits) - 1; }
DEVICE float infinity() { return __int_as_float(0x7f800000); }
DEVICE float not_a_number() { return __int_as_float(0x7fc00000); }
DEVICE bool is_finite(double value) { return fabs(value) < infinity(); }
DEVICE bool is_finite(float value) { return fabsf(value) < infinity(); }

// For `Queue::read_faults`.
DEVICE void note_fault(u64* fault, u32 value) { atomicMax(fault, 1ull << 32 | value); }

// For `Queue::report`. The host's memory has no atomics, so of several values in one place any may stay.
DEVICE void report(u64* for_host, int place, u32 value) {
    if (for_host) for_host[place] = 1ull << 32 | value;
}

// Gives every lane the same result.
template <typename T, typename Combine>
DEVICE T warp_reduce(T value, Combine combine) {
#pragma unroll
    for (int step = WARP / 2; step > 0; step /= 2) value = combine(value, __shfl_xor_sync(ALL_LANES, value, step));
    return value;
}

template <typename T>
DEVICE T warp_sum(T value) {
    return warp_reduce(value, [](T a, T b) { return a + b; });
}

DEVICE u32 warp_or(u32 bits) {
    return warp_reduce(bits, [](u32 a, u32 b) { return a | b; });
}

// One instruction, in a file that is built for tier 80.
DEVICE u32 warp_min(u32 value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(ALL_LANES, value);
#else
    return warp_reduce(value, [](u32 a, u32 b) { return min(a, b); });
#endif
}

DEVICE u32 warp_max(u32 value) { return ~warp_min(~value); }

struct Range {
    u32 begin, end;
};

// The first of `count` places that is not before.
template <typename IsBefore>
DEVICE u32 partition_point(u32 count, IsBefore is_before) {
    u32 low = 0, high = count;
    while (low < high) {
        const u32 middle = low + (high - low) / 2;
        is_before(middle) ? low = middle + 1 : high = middle;
    }
    return low;
}

struct Division {
    u64 quotient;
    u32 remainder;
};

// 64-bit division is several times slower, and almost never needed.
DEVICE Division divide(u64 value, u32 divisor) {
    const u64 quotient = value >> 32 ? value / divisor : u32(value) / divisor;
    return {quotient, u32(value - quotient * divisor)};
}

struct f16 {
    u16 bits;
    f16() = default;
    DEVICE explicit f16(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
    DEVICE explicit operator float() const {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }
};

struct bf16 {
    u16 bits;
    bf16() = default;
    DEVICE explicit bf16(float value) {
#if __CUDA_ARCH__ >= 800
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
        const u32 wide = __float_as_uint(value);
        const u32 nearest_even = (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
        bits = value != value ? 0x7fff : nearest_even;
#endif
    }
    DEVICE explicit operator float() const { return __uint_as_float(u32(bits) << 16); }
};

// Values that move in one load or store.
template <typename T, int N>
struct alignas(sizeof(T) * N > 16 ? 16 : sizeof(T) * N) Vector {
    T at[N];
};

// For kernels bound by memory, where one build for all float types costs nothing. Mirrors `DType`.
enum class FloatType : int { F32, F16, BF16 };

DEVICE float load_float(const void* values, FloatType type, u64 index) {
    if (type == FloatType::F32) return static_cast<const float*>(values)[index];
    if (type == FloatType::F16) return float(static_cast<const f16*>(values)[index]);
    return float(static_cast<const bf16*>(values)[index]);
}

DEVICE void store_float(void* values, FloatType type, u64 index, float value) {
    if (type == FloatType::F32) {
        static_cast<float*>(values)[index] = value;
    } else if (type == FloatType::F16) {
        static_cast<f16*>(values)[index] = f16(value);
    } else {
        static_cast<bf16*>(values)[index] = bf16(value);
    }
}

// Calls `work` with the values as their true type, so that its loop has no branch on the type.
template <typename Work>
DEVICE void with_floats(const void* values, FloatType type, Work work) {
    if (type == FloatType::F32) {
        work(static_cast<const float*>(values));
    } else if (type == FloatType::F16) {
        work(static_cast<const f16*>(values));
    } else {
        work(static_cast<const bf16*>(values));
    }
}
