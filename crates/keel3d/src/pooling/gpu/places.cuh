// Points, the grid that they fall in, and the cameras' frustums.
#pragma once
#include "gpu/common.cuh"

// Mirrors `PlacesView`.
struct Places {
    const u32* cells;
    u32 width, height, depth;
    u32 in_sample, total;

    // The point's cell among those of the whole batch, or -1.
    DEVICE int cell_of(u32 point, u32 sample) const {
        const u32 x = cells[3ull * point], y = cells[3ull * point + 1], z = cells[3ull * point + 2];
        return x < width && y < height && z < depth ? (sample * height + y) * width + x : -1;
    }

    DEVICE int cell_of(u32 point) const { return cell_of(point, point / in_sample); }
};

// Mirrors `FrustumsView`.
struct Frustums {
    const void *depth, *context;
    FloatType depth_type, context_type;
    u32 depths, pixels, width, channels;

    DEVICE float weight(u32 point) const { return load_float(depth, depth_type, point); }
    // Among those of all the images.
    DEVICE u32 pixel_of(u32 point) const { return point / (depths * pixels) * pixels + point % pixels; }
};

// A warp takes this many channels at a time: lane l has l, l + 32 and so on.
constexpr int SLOTS = 4;
constexpr int STRIP = SLOTS * WARP;

template <typename T>
DEVICE Vector<float, SLOTS> load_strip(const T* first, u32 channels) {
    Vector<float, SLOTS> values;
#pragma unroll
    for (int slot = 0; slot < SLOTS; ++slot) {
        values.at[slot] = slot * WARP + lane_index() < channels ? float(first[slot * WARP + lane_index()]) : 0;
    }
    return values;
}
