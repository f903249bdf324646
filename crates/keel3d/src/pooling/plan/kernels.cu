// Sorts the points by cell.
// Tiers: 60
#include "pooling/places.cuh"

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
    const auto is_before = [&](u32 place) { return key_of(places, order[place], cell_count) < cell; };
    starts[cell] = partition_point(places.total, is_before);
}
