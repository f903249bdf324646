// Gradients of the sums. They only gather, so they repeat bit for bit. The context has its channels last.
#include "pooling/gpu/places.cuh"

// A warp takes a point.
KERNEL pool_grad(Places places, const void* grad, FloatType type, u32 channels, void* out) {
    const u64 point = thread_index() / WARP;
    if (point >= places.total) return;
    const int cell = places.cell_of(point);
    for (u32 channel = lane_index(); channel < channels; channel += WARP) {
        store_float(out, type, point * channels + channel,
                    cell < 0 ? 0 : load_float(grad, type, u64(cell) * channels + channel));
    }
}

constexpr int TEAM = 8;

// A team of lanes takes a point.
KERNEL depth_grad(Places places, Frustums frustums, const float* grad, void* out) {
    const u64 point = thread_index() / TEAM;
    const int cell = point < places.total ? places.cell_of(point) : -1;
    float sum = 0;
    if (cell >= 0) {
        with_floats(frustums.context, frustums.context_type, [&](auto* context) {
            context += u64(frustums.pixel_of(point)) * frustums.channels;
#pragma unroll 4
            for (u32 channel = threadIdx.x % TEAM; channel < frustums.channels; channel += TEAM) {
                sum += float(context[channel]) * grad[u64(cell) * frustums.channels + channel];
            }
        });
    }
    for (int step = TEAM / 2; step > 0; step /= 2) sum += __shfl_xor_sync(ALL_LANES, sum, step);
    if (point < places.total && threadIdx.x % TEAM == 0) store_float(out, frustums.depth_type, point, sum);
}

// A warp takes a pixel, and its lanes look up 32 depths at once.
KERNEL context_grad(Places places, Frustums frustums, const float* grad, u64 pixel_count, void* out) {
    const u64 pixel = thread_index() / WARP;
    if (pixel >= pixel_count) return;
    const auto [image, in_image] = divide(pixel, frustums.pixels);
    const u32 channels = frustums.channels;
    for (u32 strip = 0; strip < channels; strip += STRIP) {
        float sums[SLOTS] = {};
        for (u32 first = 0; first < frustums.depths; first += WARP) {
            const u32 point = (image * frustums.depths + first + lane_index()) * frustums.pixels + in_image;
            const int own_cell = first + lane_index() < frustums.depths ? places.cell_of(point) : -1;
            const float own_weight = own_cell >= 0 ? frustums.weight(point) : 0;
#pragma unroll 8
            for (int lane = 0; lane < WARP; ++lane) {
                const int cell = __shfl_sync(ALL_LANES, own_cell, lane);
                const float weight = __shfl_sync(ALL_LANES, own_weight, lane);
                const auto values = load_strip(grad + i64(cell) * channels + strip, cell < 0 ? 0 : channels - strip);
#pragma unroll
                for (int slot = 0; slot < SLOTS; ++slot) sums[slot] += weight * values.at[slot];
            }
        }
#pragma unroll
        for (int slot = 0; slot < SLOTS; ++slot) {
            const u32 channel = strip + slot * WARP + lane_index();
            if (channel < channels) store_float(out, frustums.context_type, pixel * channels + channel, sums[slot]);
        }
    }
}
