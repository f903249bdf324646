// Builds neighbour tables: for each output row, the input row under each tap of the kernel, or NO_ROW.
#include "gpu/scan.cuh"
#include "sparse/gpu/index.cuh"

// ---- An index of given sites ----

struct IndexReport {
    u64 rows_from_first_outside;  // zero if every site is inside the grid
    u64 has_duplicates;
    u64 ranked;
};

KERNEL insert_sites(const int* coords, u32 rows, Grid grid, WordTable table, u32* row_of_rank, IndexReport* report) {
    const u64 row = thread_index();
    if (row >= rows) return;
    row_of_rank[row] = ~0u;
    const Site site = grid.site(coords, row);
    if (!grid.contains(site)) {
        atomicMax(&report->rows_from_first_outside, rows - row);
        return;
    }
    const u32 cell = 1u << bit_of(site);
    // The table has more slots than there are rows, so the claim succeeds.
    if (atomicOr(&table.claim(grid.word_of(site), ~0u)->cells, cell) & cell) report->has_duplicates = 1;
}

// Reserves `size` consecutive numbers for each thread, with one atomic for the block.
DEVICE u64 reserve(u64* counter, u32 size) {
    __shared__ u64 block_start;
    const Prefix prefix = block_scan(size);
    if (threadIdx.x == 0) block_start = atomicAdd(counter, u64(prefix.total));
    __syncthreads();
    return block_start + prefix.before;
}

KERNEL rank_words(WordTable table, IndexReport* report) {
    const u64 slot = thread_index();
    const u32 sites = slot < table.capacity ? __popc(table.slots[slot].cells) : 0;
    const u32 base = reserve(&report->ranked, sites);
    if (sites) table.slots[slot].base = base;
}

KERNEL link_rows(const int* coords, u32 rows, Grid grid, WordTable table, u32* row_of_rank) {
    const u64 row = thread_index();
    if (row >= rows) return;
    const Site site = grid.site(coords, row);
    if (grid.contains(site)) atomicMin(&row_of_rank[table.find(grid.word_of(site)).rank(bit_of(site))], u32(row));
}

// Finds the first row at each row's site, and empties the later rows of `neighbours` (if `taps` is not zero).
KERNEL find_first_rows(const int* coords, u32 rows, Grid grid, WordTable table, const int* row_of_rank, int* first_rows,
                       int* neighbours, u32 taps) {
    const u64 row = thread_index();
    if (row >= rows) return;
    const Site site = grid.site(coords, row);
    const int first = grid.contains(site) ? row_of_rank[table.find(grid.word_of(site)).rank(bit_of(site))] : NO_ROW;
    first_rows[row] = first;
    if (first == int(row)) return;
    for (u32 tap = 0; tap < taps; ++tap) neighbours[row * taps + tap] = NO_ROW;
}

// ---- Submanifold tables ----

// A thread takes one line of one row's kernel, whose taps nearly always share a word.
KERNEL find_neighbours(const int* __restrict__ coords, u32 rows, Grid grid, Window window, u32 lines, WordTable table,
                       const int* __restrict__ row_of_rank, int* __restrict__ neighbours) {
    auto [row, line] = divide(thread_index(), lines);
    if (row >= rows) return;
    Site site = grid.site(coords, row);
    const bool inside = grid.contains(site);
#pragma unroll
    for (int axis = AXES - 2; axis >= 0; --axis) {
        if (window.kernel[axis] == 1) continue;
        site.at[axis] += u32(line % window.kernel[axis] * window.dilation[axis] - window.padding[axis]);
        line /= window.kernel[axis];
    }
    const int taps = window.kernel[AXES - 1];
    int* found = neighbours + thread_index() * taps;
    site.at[AXES - 1] -= u32(window.padding[AXES - 1]);
    Word word{};
    u64 looked_up = ~0ull;
    for (int tap = 0; tap < taps; ++tap, site.at[AXES - 1] += u32(window.dilation[AXES - 1])) {
        int neighbour = NO_ROW;
        if (inside && grid.contains(site)) {
            const u64 number = grid.word_of(site);
            if (number != looked_up) word = table.find(looked_up = number);
            if (word.has(bit_of(site))) neighbour = row_of_rank[word.rank(bit_of(site))];
        }
        found[tap] = neighbour;
    }
}

// ---- Strided and transposed tables ----

struct OutputReport {
    u64 rows_from_first_outside;
    u64 table_is_full;
    u64 words;
    u64 sites;
};

// Calls `visit(output site, tap)` for each output that `input` feeds, last axis fastest.
template <int AXIS = 0, typename Visit>
DEVICE void for_each_reached(const Site& input, const Window& window, const Grid& output_grid, Visit& visit,
                             Site output = {}, int tap = 0) {
    if constexpr (AXIS == AXES) {
        output.sample = input.sample;
        visit(output, tap);
    } else {
#pragma unroll 1
        for (int step = 0; step < window.kernel[AXIS]; ++step) {
            output.at[AXIS] = window.reach(AXIS, input.at[AXIS], step);
            if (u32(output.at[AXIS]) >= u32(output_grid.size[AXIS])) continue;
            for_each_reached<AXIS + 1>(input, window, output_grid, visit, output, tap * window.kernel[AXIS] + step);
        }
    }
}

// Past this the table counts as full, and the host tries again with a larger one.
constexpr u32 MAX_PROBES = 128;

KERNEL insert_outputs(const int* coords, u32 rows, Grid grid, Window window, Grid output_grid, WordTable table,
                      OutputReport* report) {
    const u64 row = thread_index();
    if (row >= rows) return;
    const Site site = grid.site(coords, row);
    if (!grid.contains(site)) {
        atomicMax(&report->rows_from_first_outside, rows - row);
        return;
    }
    u64 claimed = ~0ull;
    Word* word = nullptr;
    bool full = false;
    auto insert = [&](const Site& output, int) {
        if (full) return;
        const u64 number = output_grid.word_of(output);
        if (number != claimed) word = table.claim(claimed = number, MAX_PROBES);
        full = !word;
        if (word) atomicOr(&word->cells, 1u << bit_of(output));
    };
    for_each_reached(site, window, output_grid, insert);
    if (full) report->table_is_full = 1;
}

KERNEL list_words(WordTable table, u64* numbers, u32* slots, OutputReport* report) {
    const u64 slot = thread_index();
    const Word word = slot < table.capacity ? table.slots[slot] : Word{};
    const u64 place = reserve(&report->words, word.tag != 0);
    const u32 sites = block_scan(__popc(word.cells)).total;
    if (threadIdx.x == 0) atomicAdd(&report->sites, u64(sites));
    if (word.tag == 0) return;
    numbers[place] = word.tag - 1;
    slots[place] = slot;
}

KERNEL sum_sites(WordTable table, const u32* sorted_slots, const OutputReport* report, u32* segment_sums) {
    sum_segment(report->words, segment_sums, [&](u32 word) { return __popc(table.slots[sorted_slots[word]].cells); });
}

// Ranks the sites in ascending order, so that a site's rank is its output row.
KERNEL rank_outputs(WordTable table, const u32* sorted_slots, const OutputReport* report, const u32* segment_sums) {
    auto size_of = [&](u32 word) { return __popc(table.slots[sorted_slots[word]].cells); };
    scan_segment(report->words, segment_sums, size_of,
                 [&](u32 word, u32 base) { table.slots[sorted_slots[word]].base = base; });
}

// `neighbours` starts as NO_ROW, the largest unsigned value, so the first of any duplicate rows wins.
// Every input of an output writes its coordinates, and all write the same.
KERNEL connect_outputs(const int* coords, u32 rows, Grid grid, Window window, Grid output_grid, WordTable table,
                       u32 taps, u32* neighbours, int* output_coords) {
    const u64 row = thread_index();
    if (row >= rows) return;
    Word word{};
    auto connect = [&](const Site& output, int tap) {
        const u64 number = output_grid.word_of(output);
        if (number + 1 != word.tag) word = table.find(number);
        const u64 output_row = word.rank(bit_of(output));
        atomicMin(&neighbours[output_row * taps + tap], u32(row));
        output_grid.write(output, output_coords, output_row);
    };
    for_each_reached(grid.site(coords, row), window, output_grid, connect);
}

// ---- Derived from a table ----

// `reversed` starts as NO_ROW. Through one tap an input feeds at most one output, so no two threads collide.
KERNEL reverse_table(const int* neighbours, u64 entries, u32 taps, int* reversed) {
    const u64 entry = thread_index();
    if (entry >= entries || neighbours[entry] == NO_ROW) return;
    const auto [row, tap] = divide(entry, taps);
    reversed[u64(neighbours[entry]) * taps + tap] = row;
}

// Mirrors `KeyLayout`. A bit of a row's key says whether the row has any of a set of taps.
struct KeyLayout {
    u32 taps_of_bit[36];  // `KEY_BITS` in `order.rs`
};

// Sorting by these keys puts rows with the same live taps together, so that a tile of rows can skip the others.
KERNEL similarity_keys(const int* __restrict__ neighbours, u32 rows, u32 taps, const KeyLayout layout, u64* keys,
                       u32* values) {
    // A warp reads each of its 32 rows together, a lane for each tap.
    const u64 row = thread_index(), warp_row = row - lane_index();
    u32 live = 0;
#pragma unroll
    for (int other = 0; other < WARP; ++other) {
        const bool exists = lane_index() < taps && warp_row + other < rows;
        const bool has_tap = exists && neighbours[(warp_row + other) * taps + lane_index()] != NO_ROW;
        const u32 live_in_other = __ballot_sync(ALL_LANES, has_tap);
        if (other == lane_index()) live = live_in_other;
    }
    if (row >= rows) return;
    u64 key = 0;
#pragma unroll
    for (int bit = 0; bit < sizeof(layout.taps_of_bit) / sizeof(u32); ++bit) {
        key |= u64((live & layout.taps_of_bit[bit]) != 0) << bit;
    }
    // In Gray-code order, consecutive keys differ least. Descending, so that the slowest tiles start first.
    for (int shift = 1; shift < 64; shift *= 2) key ^= key >> shift;
    keys[row] = ~key;
    values[row] = row;
}
