// Points are sorted by a key that has only the bits that their coordinates use, which saves passes.
// Tiers: 60
#include "runtime/gpu/scan.cuh"

constexpr int MOST_AXES = 8;

// Mirrors `Packing`.
struct Packing {
    u32 bits[MOST_AXES], axes;
};

DEVICE bool is_inside(const int* cell, u32 axes) {
    int all = 0;
    for (u32 axis = 0; axis < axes; ++axis) all |= cell[axis];
    return all >= 0;
}

KERNEL find_used_bits(const int* coords, u32 count, u32 axes, u32* used) {
    const Range segment = share_of(count, blockIdx.x, gridDim.x);
    for (u32 axis = 0; axis < axes; ++axis) {
        u32 bits = 0;
        for (u64 row = segment.begin + threadIdx.x; row < segment.end; row += BLOCK) {
            if (is_inside(coords + row * axes, axes)) bits |= coords[row * axes + axis];
        }
        bits = warp_or(bits);
        // Few warps have anything to add, and atomics on one word are slow.
        if (lane_index() == 0 && bits & ~static_cast<volatile u32*>(used)[axis]) atomicOr(&used[axis], bits);
    }
}

// The highest bit says that a point is in no voxel.
KERNEL make_keys(const int* coords, u32 count, const Packing packing, u64* keys, u32* rows) {
    const u64 row = thread_index();
    if (row >= count) return;
    const int* cell = coords + row * packing.axes;
    const bool has_voxel = is_inside(cell, packing.axes);
    u64 key = !has_voxel;
#pragma unroll
    for (int axis = 0; axis < MOST_AXES; ++axis) {
        if (axis < packing.axes) key = key << packing.bits[axis] | (has_voxel ? cell[axis] : 0);
    }
    keys[row] = key;
    rows[row] = row;
}

// Mirrors `Sorted`.
struct Sorted {
    const int* coords;
    const u32* order;
    u32 count, axes;

    DEVICE const int* cell(u32 place) const { return coords + u64(order[place]) * axes; }

    DEVICE bool opens_group(u32 place) const {
        bool is_new = place == 0;
        for (u32 axis = 0; axis < axes && place > 0; ++axis) is_new |= cell(place)[axis] != cell(place - 1)[axis];
        return is_new && is_inside(cell(place), axes);
    }
};

KERNEL count_groups(const Sorted sorted, u32* segment_sums, u64* total) {
    const u32 sum = sum_segment(sorted.count, segment_sums, [&](u32 place) { return sorted.opens_group(place); });
    if (threadIdx.x == 0) atomicAdd(total, u64(sum));
}

// `counts` starts as zeros.
KERNEL number_groups(const Sorted sorted, const u32* segment_sums, int* cells, int* groups, int* counts) {
    const auto opens_group = [&](u32 place) { return sorted.opens_group(place); };
    scan_segment(sorted.count, segment_sums, opens_group, [&](u32 place, u32 earlier) {
        const bool opens = opens_group(place);
        const int group = is_inside(sorted.cell(place), sorted.axes) ? earlier + opens - 1 : -1;
        groups[sorted.order[place]] = group;
        if (group >= 0) atomicAdd(&counts[group], 1);
        for (u32 axis = 0; opens && axis < sorted.axes; ++axis) {
            cells[u64(group) * sorted.axes + axis] = sorted.cell(place)[axis];
        }
    });
}
