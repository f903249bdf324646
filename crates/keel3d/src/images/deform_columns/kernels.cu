// A team of neighbouring lanes takes a few taps in turn, and shares out the channels of each one's offset group.
// Finding a tap takes longer than sampling it, so the lanes first find one each.
// Tiers: 60
#include "images/deform_columns/taps.cuh"

// Mirrors `Teams`. Both are powers of two.
struct Teams {
    u32 lanes;  // up to a warp
    u32 turns;  // up to `lanes`

    DEVICE u32 own_lane() const { return threadIdx.x & (lanes - 1); }
    // Taps are numbered by pixel, offset group and place in the window.
    DEVICE u64 first_tap() const { return (thread_index() >> lowest_bit(lanes)) * turns; }

    template <typename T>
    DEVICE T of_turn(u32 turn, T value) const {
        return __shfl_sync(ALL_LANES, value, turn, lanes);
    }
};

// A tap's part of the columns.
struct Entries {
    u64 start, group_stride;
    u32 group_channels;
    Range channels;

    DEVICE u64 of(u32 channel) const {
        return channel / group_channels * group_stride + start + channel % group_channels;
    }
};

// Calls `work` with the number, the tap and the entries of each turn. Past the last tap there are no channels, since
// every lane must stay for the shuffles.
template <typename T, typename Real, typename Work>
DEVICE void for_each_turn(const Taps& taps, Teams teams, Work work) {
    const u32 slots = taps.offset_groups * taps.in_window();
    const u64 own_number = teams.first_tap() + (teams.own_lane() & (teams.turns - 1));
    const auto [pixel, slot] = divide(own_number, slots);
    const u32 offset_group = slot / taps.in_window(), in_window = slot % taps.in_window();
    const Tap<Real> own = pixel < taps.pixels ? find_tap<T, Real>(taps, pixel, offset_group, in_window) : Tap<Real>{};
    const u64 own_start = (pixel * taps.in_window() + in_window) * taps.group_channels;
    const u64 group_stride = taps.pixels * taps.in_window() * taps.group_channels;
#pragma unroll 1
    for (u32 turn = 0; turn < teams.turns; ++turn) {
        const auto take = [&](auto value) { return teams.of_turn(turn, value); };
        const Tap<Real> tap{take(own.start), take(own.inside), take(own.down), take(own.right), take(own.scale)};
        const u64 number = teams.first_tap() + turn;
        const u32 first = take(offset_group * taps.in_offset_group());
        const Range channels{first, number < taps.pixels * slots ? first + taps.in_offset_group() : first};
        work(number, tap, Entries{take(own_start), group_stride, taps.group_channels, channels});
    }
}

template <typename T, typename Real, int N>
DEVICE void sample_taps(const Taps& taps, Teams teams, T* __restrict__ columns) {
    for_each_turn<T, Real>(taps, teams, [&](u64, const Tap<Real>& tap, const Entries& entries) {
        const auto [first, end] = entries.channels;
        for (u32 channel = first + teams.own_lane() * N; channel < end; channel += teams.lanes * N) {
            const Corners<T, N> corners = tap.template read<T, N>(taps, channel);
            *reinterpret_cast<Vector<T, N>*>(columns + entries.of(channel)) = tap.sample(corners);
        }
    });
}

KERNEL deform_columns(const Taps taps, Teams teams, u32 is_vectorised, void* columns) {
    with_types(taps.type, [&](auto stored, auto real) {
        using T = decltype(stored);
        if (is_vectorised) return sample_taps<T, decltype(real), 16 / sizeof(T)>(taps, teams, static_cast<T*>(columns));
        sample_taps<T, decltype(real), 1>(taps, teams, static_cast<T*>(columns));
    });
}

// Adds this lane's channels to the image's gradient, and to each corner's product with the columns' gradient.
template <typename T, typename Real>
DEVICE void spread_channels(const Taps& taps, Teams teams, const Tap<Real>& tap, const Entries& entries, T* grad,
                            bool wants_columns, Real* image_grad, Real (&products)[4]) {
    // So many channels are read before any is written.
    constexpr int AT_ONCE = sizeof(T) == 8 ? 1 : 4;
    const auto [first, end] = entries.channels;
#pragma unroll 1
    for (u32 base = first + teams.own_lane(); base < end; base += AT_ONCE * teams.lanes) {
        T *places[AT_ONCE], own[AT_ONCE];
        Corners<T, 1> corners[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; ++i) {
            const u32 channel = base + i * teams.lanes;
            if (channel >= end) break;
            own[i] = *(places[i] = grad + entries.of(channel));
            corners[i] = tap.template read<T, 1>(taps, channel);
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE; ++i) {
            const u32 channel = base + i * teams.lanes;
            if (channel >= end) break;
#pragma unroll
            for (int k = 0; k < 4; ++k) {
                if (tap.has(k)) products[k] += Real(own[i]) * Real(corners[i].at(k, 0));
                if (tap.has(k) && image_grad)
                    atomicAdd(&image_grad[tap.start + taps.to_corner(k) + channel], Real(own[i]) * tap.weight(k));
            }
            if (wants_columns) *places[i] = tap.sample(corners[i]).at[0];
        }
    }
}

template <typename T, typename Real>
DEVICE void spread_taps(const Taps& taps, Teams teams, T* grad, bool wants_columns, Real* image_grad, Real* slopes) {
    for_each_turn<T, Real>(taps, teams, [&](u64 number, const Tap<Real>& tap, const Entries& entries) {
        Real products[4] = {}, sums[3] = {};
        spread_channels(taps, teams, tap, entries, grad, wants_columns, image_grad, products);
#pragma unroll
        for (int k = 0; k < 4; ++k) {
            sums[0] += tap.scale * (k / 2 ? 1 : -1) * tap.along_x(k) * products[k];
            sums[1] += tap.scale * (k % 2 ? 1 : -1) * tap.along_y(k) * products[k];
            sums[2] += tap.along_y(k) * tap.along_x(k) * products[k];
        }
        for (u32 step = teams.lanes / 2; step > 0; step /= 2) {
#pragma unroll
            for (Real& sum : sums) sum += __shfl_xor_sync(ALL_LANES, sum, step);
        }
        if (teams.own_lane() != 0 || entries.channels.begin == entries.channels.end) return;
#pragma unroll
        for (int which = 0; which < 3; ++which) slopes[3 * number + which] = sums[which];
    });
}

// `image_grad` may be null.
KERNEL_OF(BLOCK, 3)
deform_columns_grads(const Taps taps, Teams teams, void* grad, u32 wants_columns, void* image_grad, void* slopes) {
    with_types(taps.type, [&](auto stored, auto real) {
        using Real = decltype(real);
        spread_taps(taps, teams, static_cast<decltype(stored)*>(grad), wants_columns, static_cast<Real*>(image_grad),
                    static_cast<Real*>(slopes));
    });
}
