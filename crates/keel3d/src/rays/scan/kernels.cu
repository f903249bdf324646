// A warp takes a ray, 32 values at a time.
// Tiers: 60
#include "runtime/gpu/common.cuh"

// Mirrors `RangesView`.
struct Ranges {
    const i64* rows;
    u64* fault;
    u32* claimed;  // a bit for each value, at first 0
    u32 rays, len;

    // False if another warp has any of these values. Every lane must call this, with the same range.
    DEVICE bool claim(Range range) const {
        for (u32 first_word = range.begin / 32; 32 * first_word < range.end; first_word += WARP) {
            const u32 word = first_word + lane_index();
            const u32 from = max(range.begin, 32 * word), to = min(range.end, 32 * word + 32);
            u32 taken = 0;
            if (from < to) {
                const u32 bits = (~0u >> (32 - (to - from))) << (from % 32);
                taken = atomicOr(&claimed[word], bits) & bits;
            }
            if (__any_sync(ALL_LANES, taken != 0)) return false;
        }
        return true;
    }

    // The same for every lane. It is empty past the last ray, and at a fault, so no two warps write one place.
    DEVICE Range of_this_warp() const {
        const u64 ray = thread_index() / WARP;
        if (ray >= rays) return {0, 0};
        const i64 offset = rows[2 * ray], count = rows[2 * ray + 1];
        if (count == 0) return {0, 0};
        const Range range{u32(offset), u32(offset) + u32(count)};
        if (offset >= 0 && count > 0 && count <= i64(len) - offset && claim(range)) return range;
        if (lane_index() == 0) note_fault(fault, ray);
        return {0, 0};
    }
};

// Each of these starts as the identity of its `then`.
struct Sum {
    float value = 0;
    DEVICE Sum then(Sum next) const { return {value + next.value}; }
    DEVICE Sum of_lane(u32 lane) const { return {__shfl_sync(ALL_LANES, value, lane)}; }
};

struct Product {
    float value = 1;
    DEVICE Product then(Product next) const { return {value * next.value}; }
    DEVICE Product of_lane(u32 lane) const { return {__shfl_sync(ALL_LANES, value, lane)}; }
};

// The function that takes x to scale * x + shift.
struct Affine {
    float scale = 1, shift = 0;
    DEVICE Affine then(Affine next) const { return {next.scale * scale, next.scale * shift + next.shift}; }
    DEVICE Affine of_lane(u32 lane) const {
        return {__shfl_sync(ALL_LANES, scale, lane), __shfl_sync(ALL_LANES, shift, lane)};
    }
};

// Calls `store(place, all before it, all through it)`. Every lane must call this, with the same range.
template <typename T, typename Load, typename Store>
DEVICE void scan(Range range, bool reverse, Load load, Store store) {
    const u32 length = range.end - range.begin, lane = lane_index();
    T carried{};
    for (u32 done = 0; done < length; done += WARP) {
        const u32 step = done + lane;
        const u32 place = reverse ? range.end - 1 - step : range.begin + step;
        T through = step < length ? load(place) : T{};
#pragma unroll
        for (u32 gap = 1; gap < WARP; gap *= 2) {
            const T earlier = through.of_lane((lane - gap) % WARP);
            if (lane >= gap) through = earlier.then(through);
        }
        through = carried.then(through);
        const T neighbour = through.of_lane((lane - 1) % WARP);
        if (step < length) store(place, lane == 0 ? carried : neighbour, through);
        carried = through.of_lane(WARP - 1);
    }
}

KERNEL running_sums(Ranges ranges, const float* values, u32 exclusive, u32 reverse, float* out) {
    const auto load = [&](u32 place) { return Sum{values[place]}; };
    scan<Sum>(ranges.of_this_warp(), reverse, load,
              [&](u32 place, Sum before, Sum through) { out[place] = exclusive ? before.value : through.value; });
}

KERNEL running_products(Ranges ranges, const float* values, u32 exclusive, float* out) {
    const auto load = [&](u32 place) { return Product{values[place]}; };
    scan<Product>(ranges.of_this_warp(), false, load, [&](u32 place, Product before, Product through) {
        out[place] = exclusive ? before.value : through.value;
    });
}

// See `cumprod_grad`. The scan's shift is what later values pass back to the product through this one.
KERNEL product_grads(Ranges ranges, const float* values, const float* products, const float* grad, u32 exclusive,
                     float* out) {
    const Range range = ranges.of_this_warp();
    const auto load = [&](u32 place) {
        return Affine{values[place], exclusive ? grad[place] : values[place] * grad[place]};
    };
    scan<Affine>(range, true, load, [&](u32 place, Affine later, Affine) {
        if (exclusive) {
            out[place] = products[place] * later.shift;
        } else {
            out[place] = (place == range.begin ? 1.0f : products[place - 1]) * (later.shift + grad[place]);
        }
    });
}
