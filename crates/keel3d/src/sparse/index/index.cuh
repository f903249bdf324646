// A hash set of sites. Each entry is a word: the occupancy of 32 consecutive cells along the last axis, so one probe
// answers for a whole line of a kernel, and a site's rank is its word's base plus a population count.
#pragma once
#include "runtime/gpu/common.cuh"

constexpr int AXES = 4;
constexpr int WORD_CELLS = 32;
constexpr int NO_ROW = -1;

struct Site {
    int sample;
    int at[AXES];
};

// Mirrors `Grid`. A grid of fewer axes is padded with leading axes of size one.
struct Grid {
    int batch_size, axes;
    int size[AXES];

    DEVICE Site site(const int* coords, u64 row) const {
        const int* values = coords + row * (axes + 1);
        Site site{values[0]};
#pragma unroll
        for (int axis = 0; axis < AXES; ++axis) site.at[axis] = axis < AXES - axes ? 0 : values[axis + axes + 1 - AXES];
        return site;
    }

    // `coords` must be 16-byte aligned.
    DEVICE void write(const Site& site, int* coords, u64 row) const {
        int* values = coords + row * (axes + 1);
        if (axes == 3) {
            *reinterpret_cast<int4*>(values) = make_int4(site.sample, site.at[1], site.at[2], site.at[3]);
            return;
        }
        values[0] = site.sample;
#pragma unroll
        for (int axis = 0; axis < AXES; ++axis) {
            if (axis >= AXES - axes) values[axis + axes + 1 - AXES] = site.at[axis];
        }
    }

    DEVICE bool contains(const Site& site) const {
        bool inside = u32(site.sample) < u32(batch_size);
#pragma unroll
        for (int axis = 0; axis < AXES; ++axis) inside &= u32(site.at[axis]) < u32(size[axis]);
        return inside;
    }

    DEVICE u32 words_per_line() const { return (u32(size[AXES - 1]) + WORD_CELLS - 1) / WORD_CELLS; }

    // Words are numbered in the order of their coordinates.
    DEVICE u64 word_of(const Site& site) const {
        u64 line = u32(site.sample);
#pragma unroll
        for (int axis = 0; axis < AXES - 1; ++axis) line = line * u32(size[axis]) + u32(site.at[axis]);
        return line * words_per_line() + u32(site.at[AXES - 1]) / WORD_CELLS;
    }
};

DEVICE int bit_of(const Site& site) { return u32(site.at[AXES - 1]) % WORD_CELLS; }

struct alignas(16) Word {
    u64 tag;  // the word's number plus one, so that zeroed memory is an empty table
    u32 cells;
    u32 base;

    DEVICE bool has(int bit) const { return cells >> bit & 1; }
    DEVICE u32 rank(int bit) const { return base + __popc(cells & bits_below(bit)); }
};

// Where a search for a number starts, in a hash table.
DEVICE u32 home_slot(u64 number, u32 capacity) {
    const u64 mixed = number * 0x9e3779b97f4a7c15;
    return __umulhi((u32(mixed >> 32) ^ u32(mixed) >> 15) * 0x85ebca6b, capacity);
}

// Open addressing with linear probing. Mirrors `WordTable`.
struct WordTable {
    Word* slots;
    u64 capacity;

    DEVICE u32 home(u64 number) const { return home_slot(number, capacity); }
    DEVICE u32 after(u32 slot) const { return slot + 1 == u32(capacity) ? 0 : slot + 1; }

    // Returns null if `probes` slots all hold other words.
    DEVICE Word* claim(u64 number, u32 probes) const {
        for (u32 slot = home(number); probes > 0; --probes, slot = after(slot)) {
            const u64 found = atomicCAS(&slots[slot].tag, 0, number + 1);
            if (found == 0 || found == number + 1) return &slots[slot];
        }
        return nullptr;
    }

    // An absent word has no cells. The table must hold the word or an empty slot, and not be changing.
    DEVICE Word find(u64 number) const {
        for (u32 slot = home(number);; slot = after(slot)) {
            const uint4 bits = __ldg(reinterpret_cast<const uint4*>(slots + slot));
            const Word word{u64(bits.y) << 32 | bits.x, bits.z, bits.w};
            if (word.tag == number + 1 || word.tag == 0) return word;
        }
    }
};

// Mirrors `Window`.
struct Window {
    int kernel[AXES], stride[AXES], padding[AXES], dilation[AXES];
    int transposed;

    // The output coordinate that `input` feeds through `tap`, or a negative number.
    DEVICE int reach(int axis, int input, int tap) const {
        const int shift = tap * dilation[axis] - padding[axis];
        if (transposed) return input * stride[axis] + shift;
        const int scaled = input - shift;
        // Nearly every stride is one or two, and those need no division.
        const int output = stride[axis] <= 2 ? scaled >> (stride[axis] - 1) : scaled / stride[axis];
        return output * stride[axis] == scaled ? output : -1;
    }
};
