// Where the taps of a deformable convolution land, and what they read there.
#pragma once
#include "runtime/gpu/reals.cuh"

// Mirrors `Taps`. Pairs are along y, and then x.
struct Taps {
    const void *image, *offsets, *mask;
    u64 pixels;
    u32 kernel[2], stride[2], padding[2], dilation[2], size[2], out_size[2];
    u32 channels, group_channels, offset_groups;
    RealType type;

    DEVICE u32 in_window() const { return kernel[0] * kernel[1]; }
    DEVICE u32 in_offset_group() const { return channels / offset_groups; }
    // Corner `k` is `k / 2` down and `k % 2` to the right of the pixel at or before a tap.
    DEVICE u64 to_corner(int k) const { return (u64(k / 2) * size[1] + k % 2) * channels; }
};

// A channel at each corner, or 16 bytes of them. Those are held as whole words, or each half would get a register.
template <typename T, int N>
struct Corners {
    static DEVICE auto zeros() {
        if constexpr (N == 1)
            return T{};
        else
            return uint4{};
    }
    using Words = decltype(zeros());
    Words words[4];

    DEVICE T at(int k, int i) const { return reinterpret_cast<const T*>(&words[k])[i]; }
};

// Zeros are a tap that reads nothing.
template <typename Real>
struct Tap {
    u64 start;   // of the first corner's channels in the image. It may have wrapped round, if that corner is outside
    u32 inside;  // a bit for each corner
    Real down, right, scale;

    DEVICE bool has(int k) const { return inside >> k & 1; }
    DEVICE Real along_y(int k) const { return k / 2 ? down : 1 - down; }
    DEVICE Real along_x(int k) const { return k % 2 ? right : 1 - right; }
    DEVICE Real weight(int k) const { return scale * along_y(k) * along_x(k); }

    // Zeros outside the image.
    template <typename T, int N>
    DEVICE Corners<T, N> read(const Taps& taps, u32 channel) const {
        Corners<T, N> corners;
#pragma unroll
        for (int k = 0; k < 4; ++k) {
            using Words = typename Corners<T, N>::Words;
            const T* values = static_cast<const T*>(taps.image) + (start + taps.to_corner(k) + channel);
            corners.words[k] = has(k) ? *reinterpret_cast<const Words*>(values) : Words{};
        }
        return corners;
    }

    template <typename T, int N>
    DEVICE Vector<T, N> sample(const Corners<T, N>& corners) const {
        Vector<T, N> samples;
#pragma unroll
        for (int i = 0; i < N; ++i) {
            Real sum = 0;
#pragma unroll
            for (int k = 0; k < 4; ++k) sum += weight(k) * Real(corners.at(k, i));
            samples.at[i] = T(sum);
        }
        return samples;
    }
};

// `pixel` is of the output, over the whole batch, and `tap` is a place in the window.
template <typename T, typename Real>
DEVICE Tap<Real> find_tap(const Taps& taps, u64 pixel, u32 offset_group, u32 tap) {
    const auto [line, out_x] = divide(pixel, taps.out_size[1]);
    const auto [sample, out_y] = divide(line, taps.out_size[0]);
    const u64 area = u64(taps.out_size[0]) * taps.out_size[1], place = u64(out_y) * taps.out_size[1] + out_x;
    const u64 plane = (sample * taps.offset_groups + offset_group) * taps.in_window() + tap;
    const u32 out[] = {out_y, out_x}, in_window[] = {tap / taps.kernel[1], tap % taps.kernel[1]};

    // The whole part of an offset is added as an integer, so that its fraction is not rounded again.
    u64 first[2];
    Real fraction[2];
    bool is_near = true;
#pragma unroll
    for (int axis = 0; axis < 2; ++axis) {
        const Real offset = Real(static_cast<const T*>(taps.offsets)[(2 * plane + axis) * area + place]);
        const bool is_small = fabs(offset) < Real(1e18);
        const Real whole = is_small ? floor(offset) : 0;
        fraction[axis] = is_small ? offset - whole : 0;
        first[axis] = u64(out[axis]) * taps.stride[axis] + u64(in_window[axis]) * taps.dilation[axis] -
                      taps.padding[axis] + u64(i64(whole));
        is_near = is_near && is_small && (i64(first[axis]) != -1 || fraction[axis] > 0);
    }
    u32 inside = 0;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
        // A negative place wraps round to a large one.
        inside |= u32(is_near && first[0] + k / 2 < taps.size[0] && first[1] + k % 2 < taps.size[1]) << k;
    }
    const u64 start = ((sample * taps.size[0] + first[0]) * taps.size[1] + first[1]) * taps.channels;
    const Real scale = taps.mask ? Real(static_cast<const T*>(taps.mask)[plane * area + place]) : 1;
    return {start, inside, fraction[0], fraction[1], scale};
}
