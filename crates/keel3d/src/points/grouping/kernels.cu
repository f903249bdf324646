// Moves values between [rows, channels] features and [groups, channels, slots]. A warp takes 32 slots, and turns 32
// channels of them at a time in shared memory, so that both sides are read and written in runs.
// Tiers: 60
#include "points/cloud/cloud.cuh"

// `fault` gets a row that does not exist.
KERNEL move_groups(const u32* rows, Samples of_groups, u32 slots, Samples of_features, u32 channels, u32 goes_back,
                   float* __restrict__ features, float* __restrict__ grouped, u64* fault) {
    __shared__ float tiles[BLOCK / WARP][WARP][WARP + 1];
    auto& tile = tiles[warp_index()];
    const auto [group, slot] = divide(thread_index(), slots);
    const bool exists = group < of_groups.total;
    int row = -1;
    if (exists) {
        const Range own = of_features.rows(of_groups.sample_of(group));
        const u32 local = rows[thread_index()];
        if (local < own.end - own.begin) {
            row = own.begin + local;
        } else {
            report(fault, 0, local);
        }
    }
    for (u32 first = 0; first < channels; first += WARP) {
        const u32 width = min(channels - first, u32(WARP));
        float* of_slot = grouped + (group * channels + first) * slots + slot;
        const auto feature = [&](int row) { return features + u64(row) * channels + first + lane_index(); };
        if (goes_back) {
#pragma unroll 16
            for (u32 channel = 0; channel < width; ++channel)
                tile[lane_index()][channel] = exists ? of_slot[u64(channel) * slots] : 0;
            __syncwarp();
            // Spare slots repeat a row, and are added up first.
            float sum = 0;
            for (int lane = 0; lane < WARP; ++lane) {
                const int own = __shfl_sync(ALL_LANES, row, lane),
                          next = __shfl_sync(ALL_LANES, row, (lane + 1) % WARP);
                if (own < 0 || lane_index() >= width) continue;
                sum += tile[lane][lane_index()];
                if (next != own || lane == WARP - 1) atomicAdd(feature(own), sum), sum = 0;
            }
        } else {
#pragma unroll 16
            for (int lane = 0; lane < WARP; ++lane) {
                const int own = __shfl_sync(ALL_LANES, row, lane);
                tile[lane][lane_index()] = own >= 0 && lane_index() < width ? *feature(own) : 0;
            }
            __syncwarp();
#pragma unroll 8
            for (u32 channel = 0; exists && channel < width; ++channel)
                of_slot[u64(channel) * slots] = tile[lane_index()][channel];
        }
        __syncwarp();
    }
}
