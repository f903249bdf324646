// The points near each of a set of centres.
#include "points/gpu/cloud.cuh"

KERNEL bound_runs(const Point* points, u32 count, Bounds* runs) {
    const u64 row = thread_index();
    Bounds own;
    if (row < count) own.add(points[row]);
    const Bounds run = own.over_warp();
    if (row < count && lane_index() == 0) runs[row / WARP] = run;
}

KERNEL bound_spans(const Bounds* runs, u32 count, Bounds* spans) {
    const u64 run = thread_index();
    const Bounds span = (run < count ? runs[run] : Bounds{}).over_warp();
    if (run < count && lane_index() == 0) spans[run / WARP] = span;
}

// A centre's first hits, which a warp collects.
struct Hits {
    int* slots;
    u32 width, found = 0;
    int first = -1;

    // Returns whether there is room for more.
    DEVICE bool add(bool is_hit, int row) {
        const u32 lanes = __ballot_sync(ALL_LANES, is_hit), slot = found + __popc(lanes & bits_below(lane_index()));
        if (lanes && !found) first = __shfl_sync(ALL_LANES, row, lowest_bit(lanes));
        if (is_hit && slot < width) slots[slot] = row;
        found += __popc(lanes);
        return found < width;
    }

    DEVICE void fill_spare_slots() const {
        for (u32 slot = found + lane_index(); slot < width; slot += WARP) slots[slot] = first;
    }
};

KERNEL ball_query(Cloud cloud, const Point* centres, Samples of_centres, float limit, u32 width, Numbering numbering,
                  int* out) {
    const u64 centre = thread_index() / WARP;
    if (centre >= of_centres.total) return;
    const Range rows = cloud.samples.rows(of_centres.sample_of(centre));
    const Point from = centres[centre];
    Hits hits{out + centre * width, width};
    cloud.for_each_near(rows, from, limit, [&](u32 row, bool exists, Point point) {
        return hits.add(exists && distance_squared(point, from) < limit, row - origin_of(rows, numbering));
    });
    hits.fill_spare_slots();
}

KERNEL three_nearest(Cloud cloud, const Point* centres, Samples of_centres, Numbering numbering, float* distances,
                     int* found) {
    const u64 centre = thread_index();
    if (centre >= of_centres.total) return;
    const Range rows = cloud.samples.rows(of_centres.sample_of(centre));
    const Point from = centres[centre];
    float best[3] = {infinity(), infinity(), infinity()};
    u32 best_rows[3] = {rows.begin, rows.begin, rows.begin};
    for (u32 run = rows.begin / WARP; run * WARP < rows.end; ++run) {
        if (run % WARP == 0 && !(cloud.spans[run / WARP].distance_squared(from) < best[2])) {
            run += WARP - 1;
            continue;
        }
        if (!(cloud.runs[run].distance_squared(from) < best[2])) continue;
        const u32 end = min(rows.end, (run + 1) * WARP);
#pragma unroll 4
        for (u32 row = max(rows.begin, run * WARP); row < end; ++row) {
            const float distance = distance_squared(cloud.points[row], from);
#pragma unroll
            for (int place = 2; place >= 0; --place) {
                if (!(distance < best[place])) break;
                if (place < 2) {
                    best[place + 1] = best[place];
                    best_rows[place + 1] = best_rows[place];
                }
                best[place] = distance;
                best_rows[place] = row;
            }
        }
    }
#pragma unroll
    for (int place = 0; place < 3; ++place) {
        distances[3 * centre + place] = best[place];
        found[3 * centre + place] = best_rows[place] - origin_of(rows, numbering);
    }
}

// Mirrors `Window`.
struct Window {
    u32 shape[4], reach[3];
};

// `faults` gets a sample and a row that do not exist, with 2^32 added so that 0 means none.
KERNEL voxel_query(const Point* points, u32 point_count, const Point* centres, const int* cells, u32 centre_count,
                   const int* grid, Window window, float limit, u32 width, int* out, u64* faults) {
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
    if (!has_sample) atomicMax(&faults[0], (1ull << 32) + sample);
    const u64 volume = has_sample ? u64(size[0]) * size[1] * size[2] : 0;
    const Point from = centres[centre];
    Hits hits{out + centre * width, width};
    for (u64 first = 0; first < volume; first += WARP) {
        int row = -1;
        if (first + lane_index() < volume) {
            const auto [line, x] = divide(first + lane_index(), size[2]);
            const auto [z, y] = divide(line, size[1]);
            const u64 plane = u64(sample) * window.shape[1] + begin[0] + z;
            row = grid[(plane * window.shape[2] + begin[1] + y) * window.shape[3] + begin[2] + x];
        }
        if (row >= int(point_count)) atomicMax(&faults[1], (1ull << 32) + row);
        if (!hits.add(u32(row) < point_count && distance_squared(points[row], from) <= limit, row)) break;
    }
    hits.fill_spare_slots();
}
