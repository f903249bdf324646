// Stacked points, with the bounds of each run of 32, and of each span of 32 runs. Scans and voxel grids keep neighbours
// together, so a search skips most runs.
#pragma once
#include "runtime/gpu/common.cuh"

struct Point {
    float x, y, z;
};

DEVICE bool is_finite(Point point) { return is_finite(point.x) && is_finite(point.y) && is_finite(point.z); }

// Never fused, so that both devices agree at a threshold.
DEVICE float distance_squared(Point a, Point b) {
    const float x = a.x - b.x, y = a.y - b.y, z = a.z - b.z;
    return __fadd_rn(__fadd_rn(__fmul_rn(x, x), __fmul_rn(y, y)), __fmul_rn(z, z));
}

struct Bounds {
    Point low{infinity(), infinity(), infinity()}, high{-infinity(), -infinity(), -infinity()};

    DEVICE void add(Point point) {
        low = {fminf(low.x, point.x), fminf(low.y, point.y), fminf(low.z, point.z)};
        high = {fmaxf(high.x, point.x), fmaxf(high.y, point.y), fmaxf(high.z, point.z)};
    }

    DEVICE Bounds over_warp() const {
        const auto least = [](float value) { return warp_reduce(value, [](float a, float b) { return fminf(a, b); }); };
        return {{least(low.x), least(low.y), least(low.z)}, {-least(-high.x), -least(-high.y), -least(-high.z)}};
    }

    // Never more than that of a point inside, even after rounding.
    DEVICE float distance_squared(Point from) const {
        const Point nearest{fminf(fmaxf(from.x, low.x), high.x), fminf(fmaxf(from.y, low.y), high.y),
                            fminf(fmaxf(from.z, low.z), high.z)};
        return ::distance_squared(nearest, from);
    }

    // The same, from any point inside the other.
    DEVICE float distance_squared(const Bounds& other) const {
        return distance_squared(Point{fminf(fmaxf(low.x, other.low.x), other.high.x),
                                      fminf(fmaxf(low.y, other.low.y), other.high.y),
                                      fminf(fmaxf(low.z, other.low.z), other.high.z)});
    }

    DEVICE Point middle() const { return {(low.x + high.x) / 2, (low.y + high.y) / 2, (low.z + high.z) / 2}; }
};

// Mirrors `Numbering`.
enum class Numbering : int { InStack, InSample };

DEVICE u32 origin_of(Range rows, Numbering numbering) { return numbering == Numbering::InSample ? rows.begin : 0; }

// Mirrors `SamplesView`.
struct Samples {
    const u32* starts;  // or null, if they are all of one size
    u32 count, total;

    DEVICE Range rows(u32 sample) const {
        if (starts) return {starts[sample], starts[sample + 1]};
        return {sample * (total / count), (sample + 1) * (total / count)};
    }

    DEVICE u32 sample_of(u32 row) const {
        if (!starts) return row / (total / count);
        u32 low = 0, high = count;
        while (high - low > 1) (starts[(low + high) / 2] <= row ? low : high) = (low + high) / 2;
        return low;
    }
};

constexpr int SPAN = WARP * WARP;

// Mirrors `CloudView`.
struct Cloud {
    const Point* points;
    const Bounds *runs, *spans;
    Samples samples;

    // A bit for each run of a span that has a point within the squared distance `reach`, among the rows before `end`.
    DEVICE u32 runs_in_reach(u32 first_run, u32 end, Point centre, float reach) const {
        u32 own = 0;
#pragma unroll 8
        for (u32 run = 0; run < WARP; ++run) {
            const u32 row = min((first_run + run) * WARP + lane_index(), end - 1);
            own |= u32(distance_squared(points[row], centre) <= reach) << run;
        }
        return warp_or(own);
    }

    // The warp calls `visit(row, is_one_of_rows, point)` on each run that may have a point within `reach`, in order and
    // a point to a lane, until it returns false.
    template <typename Visit>
    DEVICE void for_each_near(Range rows, Point centre, float reach, Visit visit) const {
        const auto near = [&](const Bounds* bounds, u32 first, u32 end) {
            const u32 own = first + lane_index();
            return __ballot_sync(ALL_LANES, own < end && bounds[own].distance_squared(centre) <= reach);
        };
        const auto holds = [&](u32 row) { return row >= rows.begin && row < rows.end; };
        constexpr int IN_FLIGHT = 4;
        const u32 end_of_runs = (rows.end + WARP - 1) / WARP, end_of_spans = (end_of_runs + WARP - 1) / WARP;
        for (u32 first = rows.begin / SPAN; first < end_of_spans; first += WARP) {
            for (u32 near_spans = near(spans, first, end_of_spans); near_spans; near_spans &= near_spans - 1) {
                const u32 first_run = (first + lowest_bit(near_spans)) * WARP;
                u32 near_runs = near(runs, first_run, end_of_runs);
                // Shuffled points leave most bounds near, and trying a whole span costs as much as a dozen visits.
                if (__popc(near_runs) > 12) near_runs &= runs_in_reach(first_run, rows.end, centre, reach);
                while (near_runs) {
                    // Several loads are in flight at once, since a centre's time is mostly their latency.
                    u32 taken[IN_FLIGHT];
                    Point loaded[IN_FLIGHT];
                    const int count = __popc(near_runs);
#pragma unroll
                    for (int step = 0; step < IN_FLIGHT; ++step, near_runs &= near_runs - 1) {
                        taken[step] = (first_run + lowest_bit(near_runs)) * WARP + lane_index();
                        loaded[step] = step < count && holds(taken[step]) ? points[taken[step]] : centre;
                    }
#pragma unroll
                    for (int step = 0; step < IN_FLIGHT; ++step) {
                        if (step < count && !visit(taken[step], holds(taken[step]), loaded[step])) return;
                    }
                }
            }
        }
    }
};
