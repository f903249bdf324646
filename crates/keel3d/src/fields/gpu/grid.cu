// Multiresolution grids, built for each DIMS and FEATURES, and with or without a direction (DIRECTED).
// Speed is set by the sectors that L2 must serve, so:
// - Neighbouring lanes take a cell's two sides along x, which nearly always share a sector, hashed or not.
// - Blocks go through the levels a group at a time, whose tables fit in L2.
#include "gpu/common.cuh"

constexpr int CORNERS = 1 << (DIMS - 1);  // on one side
constexpr int WIDEST_GROUP = 16;

// Mirrors `Interpolation`.
enum class Interpolation : int { Linear, Smoothstep, Nearest };

// Mirrors `Level`.
struct Level {
    float scale;
    u32 resolution, first_entry, size;
};

// Mirrors `GridView`.
struct Grid {
    const float *x, *direction;
    u32 points, level_count, group_width;
    Interpolation interpolation;
    Level levels[128];
};

using Point = float[DIMS];

DEVICE void load_point(const float* values, u32 row, Point& point) {
#pragma unroll
    for (int axis = 0; axis < DIMS; ++axis) point[axis] = values ? values[u64(row) * DIMS + axis] : 0;
}

// One side of a point's cell. Bit `axis - 1` of a corner's number says that it is on the far side along that axis.
struct Face {
    u32 side, cell[DIMS];
    float far[DIMS][3];  // the far side's weight, and its first two derivatives

    DEVICE Face(float scale, Interpolation interpolation, const Point& x, u32 side) : side(side) {
#pragma unroll
        for (int axis = 0; axis < DIMS; ++axis) {
            const float place = fmaf(scale, x[axis], 0.5f), u = place - floorf(place);
            cell[axis] = __float2int_rz(floorf(place));
            far[axis][0] = u, far[axis][1] = scale, far[axis][2] = 0;
        }
        if (interpolation == Interpolation::Linear) return;
#pragma unroll
        for (int axis = 0; axis < DIMS; ++axis) {
            const float u = far[axis][0], on = interpolation == Interpolation::Smoothstep;
            far[axis][0] = on * u * u * (3 - 2 * u);
            far[axis][1] = on * 6 * scale * u * (1 - u);
            far[axis][2] = on * scale * scale * (6 - 12 * u);
        }
    }

    // A corner's weight, differentiated along `along` if that is an axis, and along `direction` if DIRECTED.
    DEVICE float weight(int corner, int along, const Point& direction) const {
        float value = 1, change = 0;
#pragma unroll
        for (int axis = 0; axis < DIMS; ++axis) {
            const int order = axis == along;
            const bool is_far = axis ? corner >> (axis - 1) & 1 : side;
            const float factor = is_far ? far[axis][order] : !order - far[axis][order];
            const float slope = far[axis][order + 1] * direction[axis];
            change = change * factor + value * (is_far ? slope : -slope);
            value *= factor;
        }
        return DIRECTED ? change : value;
    }
};

DEVICE void find_entries(const Level& level, const u32 (&cell)[DIMS], u32 side, u32 (&entries)[CORNERS]) {
    constexpr u32 PRIMES[] = {1, 2654435761, 805459861, 3674653429};
    const bool is_hashed = level.resolution == 0;
#pragma unroll
    for (int corner = 0; corner < CORNERS; ++corner) {
        u32 hash = cell[0] + side, index = hash, stride = 1;
#pragma unroll
        for (int axis = 1; axis < DIMS; ++axis) {
            const u32 vertex = cell[axis] + (corner >> (axis - 1) & 1);
            hash ^= vertex * PRIMES[axis];
            index += vertex * (stride *= level.resolution);
        }
        entries[corner] = is_hashed ? hash & (level.size - 1) : index;
    }
    u32 largest = 0;
#pragma unroll
    for (int corner = 0; corner < CORNERS; ++corner) largest = max(largest, entries[corner]);
    if (largest >= level.size) {
#pragma unroll
        for (int corner = 0; corner < CORNERS; ++corner) entries[corner] %= level.size;
    }
}

struct Features {
    Vector<float, FEATURES> at[CORNERS];

    template <typename T>
    DEVICE Features(const T* table, const Level& level, const Face& face) {
        u32 entries[CORNERS];
        find_entries(level, face.cell, face.side, entries);
#pragma unroll
        for (int corner = 0; corner < CORNERS; ++corner) {
            const auto stored =
                reinterpret_cast<const Vector<T, FEATURES>*>(table)[level.first_entry + entries[corner]];
#pragma unroll
            for (int feature = 0; feature < FEATURES; ++feature) at[corner].at[feature] = float(stored.at[feature]);
        }
    }
};

// A block's points, and its columns of the output.
struct Tile {
    u32 first_point, points, first_column, columns, width;

    DEVICE Tile(const Grid& grid, u32 size) : width(grid.level_count * FEATURES) {
        const u32 tiles = (grid.points + size - 1) / size;
        first_point = blockIdx.x % tiles * size, first_column = blockIdx.x / tiles * grid.group_width;
        points = min(size, grid.points - first_point), columns = min(grid.group_width, width - first_column);
    }

    // Calls `visit(point, column, index in the whole array)`, with neighbouring lanes on neighbouring elements.
    template <typename Visit>
    DEVICE void for_each(Visit visit) const {
        const u32 column = threadIdx.x % WIDEST_GROUP;
        if (column >= columns) return;
#pragma unroll 8
        for (u32 point = threadIdx.x / WIDEST_GROUP; point < points; point += BLOCK / WIDEST_GROUP) {
            visit(point, column, u64(first_point + point) * width + first_column + column);
        }
    }
};

KERNEL gather(const Grid grid, const void* table, FloatType table_type, FloatType type, void* out) {
    __shared__ float results[BLOCK / 2][WIDEST_GROUP + 1];
    const Tile tile(grid, BLOCK / 2);
    const u32 row = tile.first_point + min(threadIdx.x / 2, tile.points - 1), side = threadIdx.x % 2;
    Point x, direction;
    load_point(grid.x, row, x);
    load_point(DIRECTED ? grid.direction : nullptr, row, direction);
    with_floats(table, table_type, [&](auto* table) {
#pragma unroll 2
        for (u32 column = 0; column < tile.columns; column += FEATURES) {
            const Level level = grid.levels[(tile.first_column + column) / FEATURES];
            const Face face(level.scale, grid.interpolation, x, side);
            const Features features(table, level, face);
#pragma unroll
            for (int feature = 0; feature < FEATURES; ++feature) {
                float sum = 0;
#pragma unroll
                for (int corner = 0; corner < CORNERS; ++corner) {
                    sum += face.weight(corner, -1, direction) * features.at[corner].at[feature];
                }
                sum += __shfl_xor_sync(ALL_LANES, sum, 1);
                if (side == 0) results[threadIdx.x / 2][column + feature] = sum;
            }
        }
    });
    __syncthreads();
    tile.for_each([&](u32 point, u32 column, u64 index) { store_float(out, type, index, results[point][column]); });
}

// A lane takes one feature on one side, for a run of points. Samples along a ray stay in a coarse cell for a while, so
// it adds them up until the cell changes. A cell's lanes then hit one sector, which L2 counts as one atomic.
KERNEL scatter(const Grid grid, const void* grad, FloatType type, float scale, float* out) {
    // Each run starts in another bank.
    __shared__ float xs[BLOCK * DIMS + WARP], grads[BLOCK * WIDEST_GROUP + WARP * FEATURES];
    const Tile tile(grid, BLOCK);
    const u32 run_length = 2 * grid.group_width, runs = BLOCK / run_length, run_shift = lowest_bit(run_length);
    for (u32 item = threadIdx.x; item < tile.points * DIMS; item += BLOCK) {
        xs[item + (item / DIMS >> run_shift)] = grid.x[u64(tile.first_point) * DIMS + item];
    }
    with_floats(grad, type, [&](auto* grad) {
        tile.for_each([&](u32 point, u32 column, u64 index) {
            grads[point * WIDEST_GROUP + (point >> run_shift) * FEATURES + column] = scale * float(grad[index]);
        });
    });
    __syncthreads();
    const u32 feature = threadIdx.x % FEATURES, side = threadIdx.x / FEATURES % 2, team = threadIdx.x / (2 * FEATURES);
    const u32 run = team % runs, column = team / runs * FEATURES + feature;
    const u32 begin = run * run_length, end = min(begin + run_length, tile.points);
    if (column >= tile.columns || begin >= end) return;
    const Level level = grid.levels[(tile.first_column + column) / FEATURES];
    u32 cell[DIMS] = {};
    float sums[CORNERS] = {};
    const auto flush = [&] {
        u32 entries[CORNERS];
        find_entries(level, cell, side, entries);
#pragma unroll
        for (int corner = 0; corner < CORNERS; ++corner) {
            if (sums[corner] != 0)
                atomicAdd(&out[(level.first_entry + entries[corner]) * FEATURES + feature], sums[corner]);
            sums[corner] = 0;
        }
    };
    for (u32 point = begin; point < end; ++point) {
        Point x, direction;
#pragma unroll
        for (int axis = 0; axis < DIMS; ++axis) x[axis] = xs[point * DIMS + run + axis];
        load_point(DIRECTED ? grid.direction : nullptr, tile.first_point + point, direction);
        const Face face(level.scale, grid.interpolation, x, side);
        bool has_moved = false;
#pragma unroll
        for (int axis = 0; axis < DIMS; ++axis) has_moved |= face.cell[axis] != cell[axis];
        if (has_moved) flush();
        const float value = grads[point * WIDEST_GROUP + run * FEATURES + column];
#pragma unroll
        for (int axis = 0; axis < DIMS; ++axis) cell[axis] = face.cell[axis];
#pragma unroll
        for (int corner = 0; corner < CORNERS; ++corner) sums[corner] += face.weight(corner, -1, direction) * value;
    }
    flush();
}

// Each group of levels has a launch, and adds to what the last one left, so that sums repeat bit for bit.
KERNEL add_slopes(const Grid grid, u32 first_column, const void* table, FloatType table_type, const void* grad,
                  FloatType type, float scale, float* out) {
    const u32 row = min(thread_index() / 2, grid.points - 1ull), side = threadIdx.x % 2,
              width = grid.level_count * FEATURES;
    Point x, direction, sums = {};
    load_point(grid.x, row, x);
    load_point(DIRECTED ? grid.direction : nullptr, row, direction);
    with_floats(table, table_type, [&](auto* table) {
#pragma unroll 1
        for (u32 column = first_column; column < min(first_column + grid.group_width, width); column += FEATURES) {
            const Level level = grid.levels[column / FEATURES];
            const Face face(level.scale, grid.interpolation, x, side);
            const Features features(table, level, face);
            float products[CORNERS] = {};
#pragma unroll
            for (int feature = 0; feature < FEATURES; ++feature) {
                const float value = load_float(grad, type, u64(row) * width + column + feature);
#pragma unroll
                for (int corner = 0; corner < CORNERS; ++corner)
                    products[corner] += value * features.at[corner].at[feature];
            }
#pragma unroll
            for (int item = 0; item < DIMS * CORNERS; ++item) {
                sums[item % DIMS] += face.weight(item / DIMS, item % DIMS, direction) * products[item / DIMS];
            }
        }
    });
#pragma unroll
    for (int axis = 0; axis < DIMS; ++axis) {
        const float sum = scale * (sums[axis] + __shfl_xor_sync(ALL_LANES, sums[axis], 1));
        float& total = out[u64(row) * DIMS + axis];
        if (side == 0 && thread_index() / 2 < grid.points) total = first_column ? total + sum : sum;
    }
}
