// One pass of a stable radix sort, in two launches. Each warp owns one run of the items.
// Tiers: 60
#include "runtime/gpu/scan.cuh"

constexpr int DIGIT_BITS = 9;
constexpr int DIGITS = 1 << DIGIT_BITS;
constexpr int THREADS = DIGITS;  // a thread for each digit
constexpr int WARPS = THREADS / WARP;

// Mirrors `Count`.
struct Count {
    u64 at_most;
    const u64* on_device;  // or null

    DEVICE u32 get() const { return on_device ? min(*on_device, at_most) : at_most; }
};

DEVICE u32 digit_of(u64 key, u32 shift) { return key >> shift & (DIGITS - 1); }

// The active lanes that hold the same digit. Pascal has no `match.any`.
DEVICE u32 lanes_with(u32 digit, bool active) {
    u32 lanes = __ballot_sync(ALL_LANES, active);
#pragma unroll
    for (int bit = 0; bit < DIGIT_BITS; ++bit) {
        const bool set = digit >> bit & 1;
        const u32 lanes_set = __ballot_sync(ALL_LANES, set);
        lanes &= set ? lanes_set : ~lanes_set;
    }
    return lanes;
}

DEVICE Range warp_run(u32 count) { return share_of(count, blockIdx.x * WARPS + warp_index(), gridDim.x * WARPS); }

// `key_at` takes an item's place.
template <typename KeyAt>
DEVICE void count_run(KeyAt key_at, u32 count, u32 shift, u32* counts) {
    const Range run = warp_run(count);
#pragma unroll 4
    for (u32 item = run.begin + lane_index(); item < run.end; item += WARP) {
        atomicAdd(&counts[digit_of(key_at(item), shift)], 1);
    }
}

template <typename KeyAt>
DEVICE void count_block(KeyAt key_at, u32 count, u32 shift, u32* block_counts) {
    __shared__ u32 counts[DIGITS];
    counts[threadIdx.x] = 0;
    __syncthreads();
    count_run(key_at, count, shift, counts);
    __syncthreads();
    block_counts[blockIdx.x * DIGITS + threadIdx.x] = counts[threadIdx.x];
}

// Calls `put` with each item's new place, its key and its value.
template <typename KeyAt, typename ValueAt, typename Put>
DEVICE void move_block(KeyAt key_at, ValueAt value_at, u32 count, u32 shift, const u32* block_counts, Put put) {
    // First each warp's count of each digit, then where its next item with that digit goes.
    __shared__ u32 next[WARPS][DIGITS];
    for (int warp = 0; warp < WARPS; ++warp) next[warp][threadIdx.x] = 0;
    __syncthreads();
    count_run(key_at, count, shift, next[warp_index()]);

    u32 everywhere = 0, in_earlier_blocks = 0;
#pragma unroll 16
    for (u32 block = 0; block < gridDim.x; ++block) {
        const u32 in_block = block_counts[block * DIGITS + threadIdx.x];
        everywhere += in_block;
        if (block < blockIdx.x) in_earlier_blocks += in_block;
    }
    u32 place = block_scan<THREADS>(everywhere).before + in_earlier_blocks;
    for (int warp = 0; warp < WARPS; ++warp) {
        const u32 in_warp = next[warp][threadIdx.x];
        next[warp][threadIdx.x] = place;
        place += in_warp;
    }
    __syncthreads();

    const Range run = warp_run(count);
    for (u32 first = run.begin; first < run.end; first += WARP) {
        const u32 item = first + lane_index();
        const bool active = item < run.end;
        const u64 key = active ? key_at(item) : 0;
        const u32 value = active ? value_at(item) : 0;
        const u32 digit = digit_of(key, shift);
        const u32 peers = lanes_with(digit, active);
        const u32 rank = __popc(peers & bits_below(lane_index()));
        const u32 target = next[warp_index()][digit] + rank;
        __syncwarp();
        if (active) {
            if (rank == 0) next[warp_index()][digit] += __popc(peers);
            put(target, key, value);
        }
        __syncwarp();
    }
}

KERNEL_OF(THREADS) count_digits(const u64* __restrict__ keys, Count items, u32 shift, u32* block_counts) {
    count_block([=](u32 item) { return keys[item]; }, items.get(), shift, block_counts);
}

KERNEL_OF(THREADS)
move_by_digit(const u64* __restrict__ keys, const u32* __restrict__ values, Count items, u32 shift,
              const u32* __restrict__ block_counts, u64* __restrict__ moved_keys, u32* __restrict__ moved_values) {
    const auto put = [=](u32 target, u64 key, u32 value) {
        moved_keys[target] = key;
        moved_values[target] = value;
    };
    const auto key_at = [=](u32 item) { return keys[item]; };
    move_block(key_at, [=](u32 item) { return values[item]; }, items.get(), shift, block_counts, put);
}

// Mirrors `Rows`: their keys stay in place, and only their numbers move.
struct Rows {
    const u32* keys;
    const u32* order;  // or null, before the first pass
    u32 count;

    DEVICE u32 row_at(u32 item) const { return order ? order[item] : item; }
    DEVICE u32 operator()(u32 item) const { return keys[row_at(item)]; }
};

KERNEL_OF(THREADS) count_rows(const Rows rows, u32 shift, u32* block_counts) {
    count_block(rows, rows.count, shift, block_counts);
}

KERNEL_OF(THREADS) move_rows(const Rows rows, u32 shift, const u32* block_counts, u32* moved) {
    const auto put = [=](u32 target, u64, u32 row) { moved[target] = row; };
    move_block(rows, [&](u32 item) { return rows.row_at(item); }, rows.count, shift, block_counts, put);
}
