// Rows are sorted by group, and a thread reduces a few channels of one group. So that a large group does not hold up
// the rest, every chunk of the sorted rows that lies within one group is reduced first.
// Tiers: 60
#include "runtime/gpu/reals.cuh"

constexpr u32 CHUNK = 128;
constexpr u32 NO_ROW = ~0u;

// Mirrors `Reduce`.
enum class Reduce : int { Sum, Mean, Max, Largest, Least };

// Mirrors `Rows`.
struct Rows {
    void* features;
    const int* groups;
    u32 count, channels, group_count;
    u32 width;  // the channels that a thread takes: 1 or 4
    RealType type;

    // `group_count` stands for none.
    DEVICE u32 group_of(u32 row) const { return min(u32(groups[row]), group_count); }

    DEVICE u32 checked_group_of(u32 row, u64* fault) const {
        if (groups[row] != -1 && group_of(row) == group_count) note_fault(fault, groups[row]);
        return group_of(row);
    }

    // The thread's row of an array with these channels, and its place among that row's threads.
    DEVICE Division own() const { return divide(thread_index(), channels / width); }

    // Calls `work` with a thread's stored values, and as many of the type to compute in.
    template <typename Work>
    DEVICE void with_vectors(Work work) const {
        with_types(type, [&](auto stored, auto real) {
            using T = decltype(stored);
            using Real = decltype(real);
            width == 4 ? work(Vector<T, 4>{}, Vector<Real, 4>{}) : work(Vector<T, 1>{}, Vector<Real, 1>{});
        });
    }
};

KERNEL group_keys(const Rows rows, u64* keys, u32* numbers, u64* fault) {
    const u64 row = thread_index();
    if (row >= rows.count) return;
    keys[row] = rows.checked_group_of(row, fault);
    numbers[row] = row;
}

KERNEL find_group_starts(const Rows rows, const u32* order, u32* starts) {
    const u64 group = thread_index();
    if (group > rows.group_count) return;
    starts[group] = partition_point(rows.count, [&](u32 place) { return rows.group_of(order[place]) < group; });
}

// `fault` gets the place of any start that is out of order.
KERNEL check_starts(const Rows rows, const i64* given, u32* starts, u64* fault) {
    const u64 group = thread_index();
    if (group > rows.group_count) return;
    const i64 start = given[group];
    if (start < (group ? given[group - 1] : 0) || start > rows.count) report(fault, 0, group);
    starts[group] = min(u64(start), u64(rows.count));
}

// Mirrors `Sorted`.
struct Sorted {
    const u32* order;  // or null, if the rows are in order
    const u32* starts;
    double* partials;
    u32* partial_winners;
    Reduce reduce;
};

template <typename Real, int WIDTH>
struct Total {
    Reduce reduce;
    Real values[WIDTH];
    u32 winners[WIDTH];

    DEVICE Total(Reduce reduce, Vector<Real, WIDTH>) : reduce(reduce) {
#pragma unroll
        for (int k = 0; k < WIDTH; ++k) {
            values[k] = reduce == Reduce::Least ? infinity() : reduce >= Reduce::Max ? -infinity() : 0;
            winners[k] = NO_ROW;
        }
    }

    DEVICE void add(int k, Real other, u32 row) {
        const bool wins = reduce == Reduce::Least ? other < values[k] : other > values[k];
        if (reduce < Reduce::Max) {
            values[k] += other;
        } else if (wins || (reduce == Reduce::Max && other != other)) {
            values[k] = other, winners[k] = row;
        }
    }

    // So many loads of 16 bytes start before any is used.
    template <int IN_FLIGHT, typename Stored>
    DEVICE void add_rows(const Rows& rows, const Sorted& sorted, Range places, u32 part, Stored) {
        const Stored* __restrict__ features = static_cast<const Stored*>(rows.features) + part;
        constexpr int AT_ONCE = sizeof(Stored) > 16 ? IN_FLIGHT / 2 : IN_FLIGHT;
#pragma unroll 1
        for (u32 first = places.begin; first < places.end; first += AT_ONCE) {
            u32 own_rows[AT_ONCE];
            Stored own[AT_ONCE];
#pragma unroll
            for (int i = 0; i < AT_ONCE; ++i) {
                const u32 place = min(first + i, places.end - 1);
                own_rows[i] = sorted.order ? sorted.order[place] : place;
            }
#pragma unroll
            for (int i = 0; i < AT_ONCE; ++i) {
                if (first + i < places.end) own[i] = features[u64(own_rows[i]) * (rows.channels / WIDTH)];
            }
#pragma unroll
            for (int i = 0; i < AT_ONCE; ++i) {
#pragma unroll
                for (int k = 0; k < WIDTH; ++k) {
                    if (first + i < places.end) add(k, Real(own[i].at[k]), own_rows[i]);
                }
            }
        }
    }
};

template <typename T, int WIDTH>
DEVICE constexpr int width_of(Vector<T, WIDTH>) {
    return WIDTH;
}

// For its type.
template <typename T, int WIDTH>
T value_of(Vector<T, WIDTH>);

KERNEL reduce_chunks(const Rows rows, const Sorted sorted) {
    const Division own = rows.own();
    if (own.quotient >= rows.count / CHUNK) return;
    const Range places{u32(own.quotient * CHUNK), u32((own.quotient + 1) * CHUNK)};
    const u32 next =
        partition_point(rows.group_count + 1, [&](u32 group) { return sorted.starts[group] <= places.begin; });
    if (next == 0 || next > rows.group_count || sorted.starts[next] < places.end) return;
    rows.with_vectors([&](auto stored, auto reals) {
        Total total(sorted.reduce, reals);
        total.template add_rows<8>(rows, sorted, places, own.remainder, stored);
#pragma unroll
        for (int k = 0; k < width_of(stored); ++k) {
            sorted.partials[thread_index() * width_of(stored) + k] = total.values[k];
            sorted.partial_winners[thread_index() * width_of(stored) + k] = total.winners[k];
        }
    });
}

// `winners` may be null.
KERNEL reduce_groups(const Rows rows, const Sorted sorted, void* out, i64* winners) {
    const u64 thread = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    const Division own = divide(thread, rows.channels / rows.width);
    if (own.quotient >= rows.group_count) return;
    const u32 begin = sorted.starts[own.quotient], end = max(sorted.starts[own.quotient + 1], begin);
    const u32 first_whole = min((begin + CHUNK - 1) / CHUNK * CHUNK, end);
    const u32 end_of_whole = max(end / CHUNK * CHUNK, first_whole);
    rows.with_vectors([&](auto stored, auto reals) {
        constexpr int WIDTH = sizeof(stored) / sizeof(stored.at[0]);
        Total total(sorted.reduce, reals);
        total.template add_rows<4>(rows, sorted, {begin, first_whole}, own.remainder, stored);
        for (u64 chunk = first_whole / CHUNK; chunk < end_of_whole / CHUNK; ++chunk) {
            const u64 first = chunk * rows.channels + own.remainder * WIDTH;
#pragma unroll
            for (int k = 0; k < WIDTH; ++k) total.add(k, sorted.partials[first + k], sorted.partial_winners[first + k]);
        }
        total.template add_rows<4>(rows, sorted, {end_of_whole, end}, own.remainder, stored);
        Vector<i64, WIDTH> won;
#pragma unroll
        for (int k = 0; k < WIDTH; ++k) {
            if (sorted.reduce == Reduce::Mean) total.values[k] /= end - begin;
            const bool is_empty = sorted.reduce > Reduce::Max ? total.winners[k] == NO_ROW : begin == end;
            stored.at[k] = decltype(value_of(stored))(is_empty ? 0 : total.values[k]);
            won.at[k] = min(total.winners[k], rows.count);
        }
        static_cast<decltype(stored)*>(out)[thread] = stored;
        if (winners) reinterpret_cast<Vector<i64, WIDTH>*>(winners)[thread] = won;
    });
}

// `winners` starts with every bit set.
KERNEL first_maxima(const Rows rows, const void* maxima, u32* winners, u64* fault) {
    const Division own = rows.own();
    if (own.quotient >= rows.count) return;
    const u32 group = rows.checked_group_of(own.quotient, fault);
    if (group == rows.group_count) return;
    rows.with_vectors([&](auto stored, auto reals) {
        using Stored = decltype(stored);
        using Real = decltype(value_of(reals));
        const u64 index = u64(group) * (rows.channels / width_of(stored)) + own.remainder;
        const Stored values = static_cast<const Stored*>(rows.features)[thread_index()];
        const Stored most = static_cast<const Stored*>(maxima)[index];
#pragma unroll
        for (int k = 0; k < width_of(stored); ++k) {
            const Real value = Real(values.at[k]);
            if (value == Real(most.at[k]) || value != value)
                atomicMin(&winners[index * width_of(stored) + k], u32(own.quotient));
        }
    });
}

// Writes the features. `winners` may be null.
KERNEL spread(const Rows rows, const void* values, const u32* winners, u64* fault) {
    const Division own = rows.own();
    if (own.quotient >= rows.count) return;
    const u32 group = rows.checked_group_of(own.quotient, fault);
    rows.with_vectors([&](auto stored, auto) {
        using Stored = decltype(stored);
        const u64 index = u64(group) * (rows.channels / width_of(stored)) + own.remainder;
        if (group < rows.group_count) {
            stored = static_cast<const Stored*>(values)[index];
#pragma unroll
            for (int k = 0; k < width_of(stored); ++k) {
                if (winners && winners[index * width_of(stored) + k] != own.quotient) stored.at[k] = {};
            }
        }
        static_cast<Stored*>(rows.features)[thread_index()] = stored;
    });
}
