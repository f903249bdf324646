// A warp takes a centre.
// Tiers: 60
#include "points/cloud/cloud.cuh"
#include "points/cloud/hits.cuh"

// Mirrors `Window`.
struct Window {
    u32 shape[4], reach[3];
};

// `faults` gets a sample and a row that do not exist.
KERNEL voxel_query(const Point* points, u32 point_count, const Point* centres, const int* cells, u32 centre_count,
                   const int* grid, Window window, float limit, Slots slots, u64* faults) {
    const u64 centre = thread_index() / WARP;
    if (centre >= centre_count) return;
    const u32 sample = cells[4 * centre];
    u32 begin[3], size[3];
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        const i64 at = cells[4 * centre + 1 + axis], low = max(at - window.reach[axis], 0ll);
        begin[axis] = low;
        size[axis] = max(min(at + window.reach[axis] + 1, i64(window.shape[1 + axis])) - low, 0ll);
    }
    const bool has_sample = sample < window.shape[0];
    if (!has_sample) report(faults, 0, sample);
    const u64 volume = has_sample ? u64(size[0]) * size[1] * size[2] : 0;
    const Point from = centres[centre];
    Hits hits(slots, centre);
    for (u64 first = 0; first < volume; first += WARP) {
        int row = -1;
        if (first + lane_index() < volume) {
            const auto [line, x] = divide(first + lane_index(), size[2]);
            const auto [z, y] = divide(line, size[1]);
            const u64 plane = u64(sample) * window.shape[1] + begin[0] + z;
            row = grid[(plane * window.shape[2] + begin[1] + y) * window.shape[3] + begin[2] + x];
        }
        if (row >= int(point_count)) report(faults, 1, row);
        if (!hits.add(u32(row) < point_count && distance_squared(points[row], from) <= limit, row)) break;
    }
    hits.fill_spare_slots();
}
