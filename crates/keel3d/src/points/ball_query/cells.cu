// A search that needs no order among the points, and no scratch space. A block takes 32 centres, a warp for each, and
// goes through their points once. A table of cells tells a point which of the centres it may be near.
// Tiers: 60
#include "points/ball_query/query.cuh"

constexpr int THREADS = WARP * WARP;
// In a round, each warp tries this many runs of 32 points.
constexpr int TURNS = 8, ROUND = TURNS * THREADS;
constexpr int TABLE_BITS = 13;

// Space in cells as wide as a ball, hashed. An entry has a bit for each centre whose ball touches one of its cells.
class Cells {
    u32* table;
    float reach, scale;

    // Rounding never changes the order of two coordinates, so a point between two others has a cell between theirs.
    DEVICE uint3 cell_of(Point point, float shift = 0) const {
        const auto along = [&](float coordinate) { return u32(__float2int_rd(__fadd_rn(coordinate, shift) * scale)); };
        return {along(point.x), along(point.y), along(point.z)};
    }

    DEVICE u32& entry(uint3 cell) const {
        return table[(cell.x * 0x9e3779b1 + cell.y * 0x85ebca77 + cell.z * 0xc2b2ae3d) >> (32 - TABLE_BITS)];
    }

public:
    // The margins are for a squared distance that underflows, or is rounded down.
    DEVICE Cells(u32* table, float limit) : table(table), reach(sqrtf(limit + 1e-37f) * 1.001f), scale(0.5f / reach) {
        for (u32 place = threadIdx.x; place < 1 << TABLE_BITS; place += THREADS) table[place] = 0;
        __syncthreads();
    }

    // That is usually two cells along each axis, and a few more where floats are about as far apart as cells.
    DEVICE void add_for_warp(Point centre) const {
        const uint3 low = cell_of(centre, -reach), high = cell_of(centre, reach);
        const u32 across = high.x - low.x + 1, deep = high.y - low.y + 1, up = high.z - low.z + 1;
        for (u32 cell = lane_index(); cell < across * deep * up; cell += WARP) {
            atomicOr(&entry({low.x + cell % across, low.y + cell / across % deep, low.z + cell / across / deep}),
                     1u << warp_index());
        }
    }

    DEVICE u32 centres_near(Point point) const { return entry(cell_of(point)); }
};

// Those of the `near` centres whose balls hold some lane's point.
DEVICE u32 centres_hit(const Query& query, const Point* centres, u32 near, Point point) {
    u32 own = 0;
    for (; near; near &= near - 1) {
        if (query.holds(distance_squared(point, centres[lowest_bit(near)]))) own |= near & -near;
    }
    return __any_sync(ALL_LANES, own) ? warp_or(own) : 0;
}

KERNEL_OF(THREADS, 1) ball_query_by_cells(const Point* __restrict__ points, Samples samples, const Query query) {
    __shared__ u32 table[1 << TABLE_BITS], next_rows[WARP], hit_by_run[TURNS][WARP];
    __shared__ Point centres[WARP];
    const bool exists = blockIdx.x * WARP + warp_index() < query.of_centres.total;
    const u32 centre = exists ? blockIdx.x * WARP + warp_index() : 0;
    const Range rows = samples.rows(query.of_centres.sample_of(centre));
    const Point from = query.centres[centre];
    const Cells cells(table, query.limit);
    cells.add_for_warp(from);
    if (lane_index() == 0) centres[warp_index()] = from;

    Hits hits(query.slots, centre);
    u32 next_row = exists && rows.begin < rows.end ? rows.begin : NO_ROW;
    while (true) {
        // The centres may be of several samples, so a round starts at the first row that any of them still wants.
        if (lane_index() == 0) next_rows[warp_index()] = next_row;
        __syncthreads();
        const u32 begin = warp_min(next_rows[lane_index()]), end = begin + ROUND;
        if (begin == NO_ROW) break;
        const u32 open = __ballot_sync(ALL_LANES, next_rows[lane_index()] < end);
        Point loaded[TURNS];
#pragma unroll
        for (int turn = 0; turn < TURNS; ++turn) {
            loaded[turn] = points[min(begin + turn * THREADS + threadIdx.x, samples.total - 1)];
        }
#pragma unroll
        for (int turn = 0; turn < TURNS; ++turn) {
            const u32 hit = centres_hit(query, centres, open & cells.centres_near(loaded[turn]), loaded[turn]);
            if (lane_index() == 0) hit_by_run[turn][warp_index()] = hit;
        }
        __syncthreads();

        if (next_row >= end) continue;
        bool goes_on = true;
        for (int turn = 0; turn < TURNS; ++turn) {
            u32 runs = __ballot_sync(ALL_LANES, hit_by_run[turn][lane_index()] >> warp_index() & 1);
            for (; runs && goes_on; runs &= runs - 1) {
                const u32 row = begin + turn * THREADS + lowest_bit(runs) * WARP + lane_index();
                const bool is_hit =
                    row >= rows.begin && row < rows.end && query.holds(distance_squared(points[row], from));
                goes_on = hits.add(is_hit, row - origin_of(rows, query.numbering));
            }
        }
        next_row = goes_on && end < rows.end ? end : NO_ROW;
    }
    if (exists) hits.fill_spare_slots();
}
