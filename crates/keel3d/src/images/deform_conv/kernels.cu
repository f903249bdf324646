// A block takes a tile of output pixels by output channels. At each step it samples some input channels at one tap
// into shared memory, and multiplies them by their weights on tensor cores.
#include "images/deform_columns/taps.cuh"
#include "runtime/gpu/tensor.cuh"

constexpr int OUTPUTS = 128, PIXELS = 64;
constexpr int IN_CHUNK = CHUNK_BYTES / sizeof(ELEMENT);
constexpr int STEP_CHUNKS = 8;
constexpr int ROWS_AT_ONCE = BLOCK / STEP_CHUNKS;
// A warp's part of the tile, in products of 16 output channels by 8 pixels.
constexpr int ACROSS = 4, WARPS_ACROSS = PIXELS / (8 * ACROSS);
constexpr int DOWN = OUTPUTS / 16 / (BLOCK / WARP / WARPS_ACROSS);

using Chunk = Vector<ELEMENT, IN_CHUNK>;
using Sums = float[DOWN][ACROSS][4];

template <int ROWS>
struct Stage {
    Chunk chunks[ROWS][STEP_CHUNKS];

    // Each row has its own order, so that eight rows' chunks are in different banks.
    DEVICE Chunk& at(u32 row, u32 chunk) { return chunks[row][chunk ^ row % STEP_CHUNKS]; }
};

DEVICE u32 own_chunk() { return threadIdx.x % STEP_CHUNKS; }
DEVICE u32 own_row(int turn) { return threadIdx.x / STEP_CHUNKS + turn * ROWS_AT_ONCE; }
DEVICE u32 warp_output() { return warp_index() / WARPS_ACROSS * 16 * DOWN; }
DEVICE u32 warp_pixel() { return warp_index() % WARPS_ACROSS * 8 * ACROSS; }

// `weights` is this thread's chunk of the tile's first row, and `count` rows exist.
DEVICE void copy_filters(const ELEMENT* weights, u64 depth, u32 count, Stage<OUTPUTS>& filters) {
#pragma unroll
    for (int turn = 0; turn < OUTPUTS / ROWS_AT_ONCE; ++turn) {
        const u32 row = own_row(turn);
        copy_chunk(&filters.at(row, own_chunk()), weights + row * depth, row < count);
    }
    finish_copies();
}

// Every read starts before any is used.
DEVICE void sample(const Taps& taps, const Tap<float>* found, u32 channel, bool is_present, Stage<PIXELS>& samples) {
    constexpr int TURNS = PIXELS / ROWS_AT_ONCE;
    Tap<float> own[TURNS];
    Corners<ELEMENT, IN_CHUNK> corners[TURNS];
#pragma unroll
    for (int turn = 0; turn < TURNS; ++turn) {
        own[turn] = is_present ? found[own_row(turn)] : Tap<float>{};
        corners[turn] = own[turn].read<ELEMENT, IN_CHUNK>(taps, channel);
    }
#pragma unroll
    for (int turn = 0; turn < TURNS; ++turn) samples.at(own_row(turn), own_chunk()) = own[turn].sample(corners[turn]);
}

DEVICE void multiply(Stage<OUTPUTS>& filters, Stage<PIXELS>& samples, Sums& sums) {
    const u32 lane = lane_index();
#pragma unroll
    for (int chunk = 0; chunk < STEP_CHUNKS; chunk += 2) {
        u32 a[4], b[ACROSS / 2][4];
#pragma unroll
        for (int j = 0; j < ACROSS / 2; ++j) {
            load_matrices(b[j], &samples.at(warp_pixel() + 16 * j + lane / 16 * 8 + lane % 8, chunk + lane / 8 % 2));
        }
#pragma unroll
        for (int i = 0; i < DOWN; ++i) {
            load_matrices(a, &filters.at(warp_output() + 16 * i + lane % 16, chunk + lane / 16));
#pragma unroll
            for (int j = 0; j < ACROSS; ++j) mma<ELEMENT>(sums[i][j], a, b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]);
        }
    }
}

// `out` points at the tile's first channel in the first sample, and `count` channels of its group start there.
DEVICE void store(const Taps& taps, const Sums& sums, u64 first_pixel, u32 count, u32 outputs, ELEMENT* out) {
    const u64 area = u64(taps.out_size[0]) * taps.out_size[1];
#pragma unroll
    for (int column = 0; column < 2 * ACROSS; ++column) {
        const u64 pixel = first_pixel + warp_pixel() + column / 2 * 8 + lane_index() % 4 * 2 + column % 2;
        const u64 sample = divide(divide(pixel, taps.out_size[1]).quotient, taps.out_size[0]).quotient;
#pragma unroll
        for (int row = 0; row < 2 * DOWN; ++row) {
            const u32 output = warp_output() + 8 * row + lane_index() / 4;
            if (pixel >= taps.pixels || output >= count) continue;
            const float sum = sums[row / 2][column / 2][row % 2 * 2 + column % 2];
            out[(sample * outputs + output) * area + (pixel - sample * area)] = ELEMENT(sum);
        }
    }
}

// `weights` is [outputs, taps, channels of a group]. Each `run` of channels is whole chunks of one offset group.
KERNEL_OF(BLOCK, 2) deform_conv(const Taps taps, const ELEMENT* weights, u32 run, u32 outputs, ELEMENT* out) {
    // Taps of the window that are found at once, one by each thread.
    constexpr int FOUND = BLOCK / PIXELS;
    __shared__ Stage<OUTPUTS> filters;
    __shared__ Stage<PIXELS> samples;
    __shared__ Tap<float> found[FOUND * PIXELS];
    const u32 groups = taps.channels / taps.group_channels, in_group = outputs / groups;
    const auto [rest, tile] = divide(blockIdx.x, (in_group + OUTPUTS - 1) / OUTPUTS);
    const auto [band, group] = divide(rest, groups);
    const u32 first_output = group * in_group + tile * OUTPUTS, count = in_group - tile * OUTPUTS;
    const u32 first_channel = group * taps.group_channels;
    const u64 first_pixel = band * PIXELS, depth = u64(taps.in_window()) * taps.group_channels;

    Sums sums = {};
    for (u32 first = 0; first < taps.group_channels; first += run) {
        for (u32 tap = 0; tap < taps.in_window(); ++tap) {
            if (tap % FOUND == 0) {
                const u64 pixel = first_pixel + threadIdx.x % PIXELS;
                const u32 offset_group = (first_channel + first) / taps.in_offset_group();
                const u32 own = tap + threadIdx.x / PIXELS;
                const bool exists = pixel < taps.pixels && own < taps.in_window();
                found[threadIdx.x] = exists ? find_tap<ELEMENT, float>(taps, pixel, offset_group, own) : Tap<float>{};
            }
            const ELEMENT* of_tap = weights + first_output * depth + u64(tap) * taps.group_channels;
            for (u32 step = first; step < first + run; step += STEP_CHUNKS * IN_CHUNK) {
                const u32 channel = step + own_chunk() * IN_CHUNK;
                const bool is_present = channel < first + run;
                __syncthreads();
                copy_filters(of_tap + channel, depth, is_present ? count : 0, filters);
                sample(taps, found + tap % FOUND * PIXELS, first_channel + channel, is_present, samples);
                await_copies<0>();
                multiply(filters, samples, sums);
            }
        }
    }
    store(taps, sums, first_pixel, count, outputs, out + u64(first_output) * taps.out_size[0] * taps.out_size[1]);
}
