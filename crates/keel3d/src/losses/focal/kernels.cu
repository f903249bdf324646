// Tiers: 60
#include "runtime/gpu/reals.cuh"

// Of the least normal float32.
constexpr double LEAST_LOGARITHM = -87.336544750553102;

// Mirrors `Terms`.
struct Terms {
    const void* logits;
    const i64* targets;
    const void* weights;  // or null
    i64 least_target, most_target;
    double gamma, alpha;
    u32 rows, classes;
    RealType type;
};

DEVICE bool is_allowed(const Terms& terms, i64 target) {
    return target >= terms.least_target && target <= terms.most_target;
}

// Apart from the loss, so that the host need not wait for that. `fault` gets any bad row.
KERNEL check_targets(const Terms terms, u64* fault) {
    const u64 row = thread_index();
    if (row < terms.rows && !is_allowed(terms, terms.targets[row])) report(fault, 0, row);
}

// A thread takes a logit.
KERNEL focal_loss(const Terms terms, u32 wants_slopes, void* out) {
    const u64 index = thread_index();
    const Division place = divide(index, terms.classes);
    if (place.quotient >= terms.rows) return;
    const i64 target = terms.targets[place.quotient];
    if (!is_allowed(terms, target)) return;
    with_types(terms.type, [&](auto stored, auto real) {
        using T = decltype(stored);
        using Real = decltype(real);
        const bool is_target = target == place.remainder;
        const Real gamma = terms.gamma, alpha = terms.alpha, sign = is_target ? 1 : -1;
        const Real margin = sign * Real(static_cast<const T*>(terms.logits)[index]);
        const Real small = exp(-fabs(margin)), wrong = (margin > 0 ? small : 1) / (1 + small);
        // NaN stays NaN, as it would not through `fmax`.
        const Real exact = fmin(margin, Real(0)) - log1p(small), least = LEAST_LOGARITHM;
        const Real logarithm = exact < least ? least : exact;
        const Real weight = terms.weights ? Real(static_cast<const T*>(terms.weights)[target]) : 1;
        const Real scale = (is_target ? alpha : 1 - alpha) * (gamma == 2 ? wrong * wrong : pow(wrong, gamma)) * weight;
        const Real slope = sign * (gamma * (1 - wrong) * logarithm - wrong);
        static_cast<T*>(out)[index] = T(scale * (wants_slopes ? slope : -logarithm));
    });
}
