// Voxelisation with the CPU's exact result: voxels are numbered by their first point, and keep their first points.
// Tiers: 60
#include "runtime/gpu/scan.cuh"
#include "sparse/index/index.cuh"

constexpr u32 NO_SLOT = ~0u;

// Mirrors `VoxelGrid`; x, y, z.
struct VoxelGrid {
    float low[3], voxel_size[3], cells[3];
};

// Mirrors `Points`.
struct Points {
    const float* values;
    u32 count, features;
    VoxelGrid grid;

    // -1 outside the grid.
    DEVICE int cell_along(int axis, u64 point) const {
        const float offset = __fsub_rn(values[point * features + axis], grid.low[axis]);
        const float cell = floorf(__fdiv_rn(offset, grid.voxel_size[axis]));
        return cell >= 0 && cell < grid.cells[axis] ? int(cell) : -1;
    }

    // The cell's number in the whole grid, or -1.
    DEVICE i64 cell_of(u64 point) const {
        const int x = cell_along(0, point), y = cell_along(1, point), z = cell_along(2, point);
        return (x | y | z) < 0 ? -1 : (z * i64(grid.cells[1]) + y) * i64(grid.cells[0]) + x;
    }
};

// Mirrors `Cells`: a hash set that keeps only each cell's first point, and finds the cell again from that.
struct Cells {
    u32* table;  // a point's number with its bits flipped, so that zeros are empty and the first point is the greatest
    u32* slot_of_point;
    u32 capacity;

    DEVICE u32 first_beside(u32 point) const {
        return slot_of_point[point] == NO_SLOT ? NO_SLOT : ~table[slot_of_point[point]];
    }
};

KERNEL claim_cells(const Points points, const Cells cells) {
    const u64 point = thread_index();
    if (point >= points.count) return;
    const i64 cell = points.cell_of(point);
    u32 slot = cell < 0 ? NO_SLOT : home_slot(cell, cells.capacity);
    // The table has more slots than there are points, so the search ends.
    for (; slot != NO_SLOT; slot = slot + 1 == cells.capacity ? 0 : slot + 1) {
        const u32 found = atomicCAS(&cells.table[slot], 0, ~u32(point));
        if (found == 0) break;
        if (points.cell_of(~found) != cell) continue;
        if (point < ~found) atomicMax(&cells.table[slot], ~u32(point));
        break;
    }
    cells.slot_of_point[point] = slot;
}

KERNEL count_voxels(const Cells cells, u32 count, u32* segment_sums, u64* total) {
    const u32 sum = sum_segment(count, segment_sums, [&](u32 point) { return cells.first_beside(point) == point; });
    if (threadIdx.x == 0) atomicAdd(total, u64(sum));
}

// Only the entry of a voxel's first point is used.
KERNEL number_voxels(const Cells cells, u32 count, const u32* segment_sums, u32* voxel_opened) {
    auto opens_voxel = [&](u32 point) { return cells.first_beside(point) == point; };
    scan_segment(count, segment_sums, opens_voxel, [&](u32 point, u32 earlier) { voxel_opened[point] = earlier; });
}

// Replaces each point's slot by its voxel, which is `voxels` for one that is dropped. `voxel_of_point` may be null.
KERNEL assign_points(const Cells cells, const u32* voxel_opened, u32 count, u32 voxels, i64* voxel_of_point) {
    const u64 point = thread_index();
    if (point >= count) return;
    const u32 first = cells.first_beside(point);
    const u32 voxel = first == NO_SLOT ? voxels : min(voxel_opened[first], voxels);
    cells.slot_of_point[point] = voxel;
    if (voxel_of_point) voxel_of_point[point] = voxel < voxels ? i64(voxel) : -1;
}

// Each run of the sorted points gives its own start, and the last one the end.
KERNEL find_starts(const u32* order, const u32* voxel_of_point, u32 count, u32* starts) {
    const u64 place = thread_index();
    if (place >= count) return;
    const u32 voxel = voxel_of_point[order[place]];
    if (place == 0 || voxel_of_point[order[place - 1]] != voxel) starts[voxel] = place;
    if (place + 1 == count) starts[voxel + 1] = count;
}

// A thread takes one feature of one voxel.
KERNEL fill_voxels(const Points points, const u32* order, const u32* starts, u32 voxel_count, u32 max_points,
                   u32 pad_with_mean, float* voxels, int* coords, int* counts) {
    const u32 features = points.features;
    const auto [voxel, feature] = divide(thread_index(), features);
    if (voxel >= voxel_count) return;
    const u32* own = order + starts[voxel];
    const u32 kept = min(starts[voxel + 1] - starts[voxel], max_points);
    float* slots = voxels + voxel * max_points * features + feature;
    float sum = 0;
    for (u64 slot = 0; slot < kept; ++slot) {
        sum += slots[slot * features] = points.values[u64(own[slot]) * features + feature];
    }
    const float padding = pad_with_mean ? __fdiv_rn(sum, float(kept)) : 0;
    for (u64 slot = kept; slot < max_points; ++slot) slots[slot * features] = padding;
    if (feature != 0) return;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) coords[3 * voxel + 2 - axis] = points.cell_along(axis, own[0]);
    counts[voxel] = kept;
}
