// A centre's first hits, which a warp collects.
#pragma once
#include "runtime/gpu/common.cuh"

// Mirrors `SlotsView`.
struct Slots {
    int* out;
    u32 width;
    int after_none;
};

struct Hits {
    int* slots;
    u32 width, found = 0;
    int spare;

    DEVICE Hits(Slots all, u64 centre) : slots(all.out + centre * all.width), width(all.width), spare(all.after_none) {}

    // Returns whether there is room for more.
    DEVICE bool add(bool is_hit, int row) {
        const u32 lanes = __ballot_sync(ALL_LANES, is_hit), slot = found + __popc(lanes & bits_below(lane_index()));
        if (lanes && !found) spare = __shfl_sync(ALL_LANES, row, lowest_bit(lanes));
        if (is_hit && slot < width) slots[slot] = row;
        found += __popc(lanes);
        return found < width;
    }

    DEVICE void fill_spare_slots() const {
        for (u32 slot = found + lane_index(); slot < width; slot += WARP) slots[slot] = slot ? spare : -1;
    }
};
