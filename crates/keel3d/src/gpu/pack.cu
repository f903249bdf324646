#include "gpu/common.cuh"

// Copies a strided [outer, middle, width] array to a row-major one whose rows are padded with zeros.
KERNEL pack(const void* source, i64 outer_stride, i64 middle_stride, i64 inner_stride, u32 middle, u32 width,
            u32 padded_width, u32 element_bytes, u64 count, void* packed) {
    const u64 item = thread_index();
    if (item >= count) return;
    const auto [line, column] = divide(item, padded_width);
    const auto [outer, row] = divide(line, middle);
    const i64 offset = i64(outer) * outer_stride + row * middle_stride + column * inner_stride;
    if (element_bytes == 2) {
        static_cast<u16*>(packed)[item] = column < width ? static_cast<const u16*>(source)[offset] : 0;
    } else {
        static_cast<u32*>(packed)[item] = column < width ? static_cast<const u32*>(source)[offset] : 0;
    }
}
