// Sums without a plan. Points of one cell are added up in registers first, which saves most of the atomics.
#include "gpu/scan.cuh"
#include "pooling/gpu/places.cuh"

constexpr int WARPS = BLOCK / WARP;

// A warp's sums for one strip of channels, while its points stay in one cell.
struct Run {
    float* out;
    u32 stride, channels;
    int cell = -1;
    float sums[SLOTS] = {};

    DEVICE void add(int next_cell, float weight, const Vector<float, SLOTS>& values) {
        if (next_cell != cell) move_to(next_cell);
#pragma unroll
        for (int slot = 0; slot < SLOTS; ++slot) sums[slot] += weight * values.at[slot];
    }

    DEVICE void move_to(int next_cell) {
#pragma unroll
        for (int slot = 0; slot < SLOTS; ++slot) {
            const u32 channel = slot * WARP + lane_index();
            if (cell >= 0 && channel < channels) atomicAdd(&out[u64(cell) * stride + channel], sums[slot]);
            sums[slot] = 0;
        }
        cell = next_cell;
    }
};

constexpr int CHUNK = 512;
constexpr int BUCKET_BITS = 10;
constexpr int BUCKETS = 1 << BUCKET_BITS;
constexpr int ROWS_IN_FLIGHT = 4;

// A block takes a chunk of points, and groups them by a hash of their cell. A collision only costs more atomics.
KERNEL pool(Places places, const void* features, FloatType type, u32 channels, float* out) {
    __shared__ u32 starts[BUCKETS];
    __shared__ int2 grouped[CHUNK];  // cell and point
    constexpr int OWN_POINTS = CHUNK / BLOCK, OWN_BUCKETS = BUCKETS / BLOCK;
    const auto bucket_of = [](int cell) { return cell * 2654435761u >> (32 - BUCKET_BITS); };
    const auto point_of = [](int own) { return blockIdx.x * CHUNK + own * BLOCK + threadIdx.x; };
    int cells[OWN_POINTS];
    u32 ranks[OWN_POINTS], sizes[OWN_BUCKETS], size = 0;
    u32* own_starts = starts + threadIdx.x * OWN_BUCKETS;
    for (int own = 0; own < OWN_POINTS; ++own)
        cells[own] = point_of(own) < places.total ? places.cell_of(point_of(own)) : -1;
    for (int own = 0; own < OWN_BUCKETS; ++own) own_starts[own] = 0;
    __syncthreads();
    for (int own = 0; own < OWN_POINTS; ++own) {
        if (cells[own] >= 0) ranks[own] = atomicAdd(&starts[bucket_of(cells[own])], 1);
    }
    __syncthreads();
    for (int own = 0; own < OWN_BUCKETS; ++own) size += sizes[own] = own_starts[own];
    Prefix prefix = block_scan(size);
    for (int own = 0; own < OWN_BUCKETS; ++own) {
        own_starts[own] = prefix.before;
        prefix.before += sizes[own];
    }
    __syncthreads();
    for (int own = 0; own < OWN_POINTS; ++own) {
        if (cells[own] >= 0) grouped[starts[bucket_of(cells[own])] + ranks[own]] = {cells[own], int(point_of(own))};
    }
    __syncthreads();

    const u32 begin = prefix.total * warp_index() / WARPS, end = prefix.total * (warp_index() + 1) / WARPS;
    with_floats(features, type, [&](auto* rows) {
        for (u32 strip = 0; strip < channels; strip += STRIP) {
            Run run{out + strip, channels, channels - strip};
            for (u32 first = begin; first < end; first += ROWS_IN_FLIGHT) {
                Vector<float, SLOTS> values[ROWS_IN_FLIGHT];
#pragma unroll
                for (int row = 0; row < ROWS_IN_FLIGHT; ++row) {
                    values[row] =
                        load_strip(rows + u64(grouped[min(first + row, end - 1)].y) * channels + strip, run.channels);
                }
#pragma unroll
                for (int row = 0; row < ROWS_IN_FLIGHT; ++row) {
                    if (first + row < end) run.add(grouped[first + row].x, 1, values[row]);
                }
            }
            run.move_to(-1);
        }
    });
}

constexpr int TILE_ROWS = 16;
constexpr int TILE_DEPTHS = 64;

// A block takes part of one column of an image. At one depth, an upright camera's column falls in one cell.
KERNEL lift_splat(Places places, Frustums frustums, float* out) {
    __shared__ float context[TILE_ROWS][STRIP];
    __shared__ int2 points[TILE_DEPTHS][TILE_ROWS];  // cell, and the bits of the weight
    const u32 height = frustums.pixels / frustums.width, channels = frustums.channels;
    const auto [column_of_all, column] = divide(blockIdx.x, frustums.width);
    const auto [slab, row_tile] = divide(column_of_all, (height + TILE_ROWS - 1) / TILE_ROWS);
    const auto [image, depth_tile] = divide(slab, (frustums.depths + TILE_DEPTHS - 1) / TILE_DEPTHS);
    const u32 rows = min(height - row_tile * TILE_ROWS, u32(TILE_ROWS));
    const u32 depths = min(frustums.depths - depth_tile * TILE_DEPTHS, u32(TILE_DEPTHS));
    const u32 first_pixel = row_tile * TILE_ROWS * frustums.width + column;
    const u32 first_point = (image * frustums.depths + depth_tile * TILE_DEPTHS) * frustums.pixels + first_pixel;
    const u32 sample = first_point / places.in_sample;
#pragma unroll
    for (u32 item = threadIdx.x; item < TILE_DEPTHS * TILE_ROWS; item += BLOCK) {
        const u32 depth = item / TILE_ROWS, row = item % TILE_ROWS;
        const u32 point = first_point + depth * frustums.pixels + row * frustums.width;
        points[depth][row] = depth < depths && row < rows
                                 ? int2{places.cell_of(point, sample), __float_as_int(frustums.weight(point))}
                                 : int2{-1, 0};
    }
    for (u32 strip = 0; strip < channels; strip += STRIP) {
        if (strip) __syncthreads();
#pragma unroll 4
        for (u32 item = threadIdx.x; item < rows * STRIP; item += BLOCK) {
            const u32 row = item / STRIP, channel = strip + item % STRIP;
            const u64 index = (image * channels + channel) * frustums.pixels + first_pixel + row * frustums.width;
            if (channel < channels)
                context[row][item % STRIP] = load_float(frustums.context, frustums.context_type, index);
        }
        __syncthreads();
        Run run{out + strip, channels, channels - strip};
        for (u32 depth = depths * warp_index() / WARPS; depth < depths * (warp_index() + 1) / WARPS; ++depth) {
#pragma unroll 4
            for (int row = 0; row < TILE_ROWS; ++row) {
                const int2 point = points[depth][row];
                if (point.x >= 0) run.add(point.x, __int_as_float(point.y), load_strip(context[row], run.channels));
            }
        }
        run.move_to(-1);
    }
}

KERNEL note_cells(Places places, int* notes) {
    const u64 point = thread_index();
    if (point >= places.total || places.cell_of(point) < 0) return;
    notes[3 * point] = u32(point) / places.in_sample;
    notes[3 * point + 1] = places.cells[3 * point + 1];
    notes[3 * point + 2] = places.cells[3 * point];
}
