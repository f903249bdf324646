// Plans, and sums that follow one. A warp takes a cell, so nothing is atomic.
#include "pooling/gpu/places.cuh"

// Points outside the grid sort last.
DEVICE u32 key_of(const Places& places, u32 point, u32 cell_count) {
    return min(u32(places.cell_of(point)), cell_count);
}

KERNEL cell_keys(Places places, u32 cell_count, u64* keys, u32* points) {
    const u64 point = thread_index();
    if (point < places.total) {
        keys[point] = key_of(places, point, cell_count);
        points[point] = point;
    }
}

KERNEL find_starts(Places places, u32 cell_count, const u32* order, u32* starts) {
    const u64 cell = thread_index();
    if (cell > cell_count) return;
    u32 low = 0, high = places.total;
    while (low < high) {
        const u32 middle = (low + high) / 2;
        if (key_of(places, order[middle], cell_count) < cell) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    starts[cell] = low;
}

// Mirrors `PlanView`.
struct Plan {
    const u32 *order, *starts;
    u32 points, cells;
};

struct Term {
    u32 row;
    float weight;
};

// Adds up `term_of(point)` over the warp's cell. The lanes look up 32 terms at once.
template <typename T, typename TermOf>
DEVICE void sum_cell(const Plan& plan, const T* rows, u32 channels, float* out, TermOf term_of) {
    const u64 cell = thread_index() / WARP;
    if (cell >= plan.cells) return;
    const u32 begin = plan.starts[cell], end = min(plan.starts[cell + 1], plan.points);
    for (u32 strip = 0; begin < end && strip < channels; strip += STRIP) {
        float* own = out + cell * channels + strip;
        Vector<float, SLOTS> sums = load_strip(own, channels - strip);
        for (u32 first = begin; first < end; first += WARP) {
            const Term term = term_of(min(plan.order[min(first + lane_index(), end - 1)], plan.points - 1));
            const u32 terms = min(end - first, u32(WARP));
#pragma unroll 8
            for (u32 lane = 0; lane < terms; ++lane) {
                const u64 row = __shfl_sync(ALL_LANES, term.row, lane);
                const float weight = __shfl_sync(ALL_LANES, term.weight, lane);
                const auto values = load_strip(rows + row * channels + strip, channels - strip);
#pragma unroll
                for (int slot = 0; slot < SLOTS; ++slot) sums.at[slot] += weight * values.at[slot];
            }
        }
#pragma unroll
        for (int slot = 0; slot < SLOTS; ++slot) {
            if (strip + slot * WARP + lane_index() < channels) own[slot * WARP + lane_index()] = sums.at[slot];
        }
    }
}

KERNEL pool(Plan plan, const void* features, FloatType type, u32 channels, float* out) {
    with_floats(features, type,
                [&](auto* rows) { sum_cell(plan, rows, channels, out, [](u32 point) { return Term{point, 1}; }); });
}

// The context has its channels last.
KERNEL lift_splat(Plan plan, Frustums frustums, float* out) {
    const auto term_of = [&](u32 point) { return Term{frustums.pixel_of(point), frustums.weight(point)}; };
    with_floats(frustums.context, frustums.context_type,
                [&](auto* rows) { sum_cell(plan, rows, frustums.channels, out, term_of); });
}
