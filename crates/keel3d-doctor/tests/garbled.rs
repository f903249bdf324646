//! A quick, seeded stand-in for the fuzzer. Tests are built with overflow checks, which the wheel is not.

use std::panic::catch_unwind;

const LOGS: &str = concat!(
    include_str!("../../../tests/doctor/reports.jsonl"),
    include_str!("../../../tests/doctor/build_reports.jsonl")
);

fn samples() -> Vec<Vec<u8>> {
    let mut fatbin =
        [0xba55_ed50, 0x10_0001, 72, 0, 0x101_0001, 64, 8, 0, 0, 0, 0x8_0004, 80].map(u32::to_le_bytes).concat();
    fatbin.resize(88, 0);
    let mut samples = vec![fatbin, b"from ..a import (b,\n c)\nimport d as e\n".into(), b"a[b] (>=1,<2); extra".into()];
    let small_library = ["/lib/x86_64-linux-gnu/libdl.so.2", "/lib64/libdl.so.2", "/etc/ld.so.cache"];
    samples.extend(small_library.iter().filter_map(|path| std::fs::read(path).ok()).map(|mut bytes| {
        bytes.truncate(20_000);
        bytes
    }));
    samples.extend(LOGS.lines().map(Vec::from));
    samples
}

#[test]
fn garbled_input_never_panics() {
    let mut state = 1u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    for (row, sample) in samples().iter().enumerate() {
        for round in 0..12 {
            let mut bytes = sample.clone();
            for _ in 0..=below(12) {
                let at = below(bytes.len());
                let end = bytes.len().min(at + 1 + below(8));
                bytes[at..end].fill([0, 0xff, b'9', below(256) as u8][below(4)]);
            }
            bytes.truncate(bytes.len() - below(2) * below(bytes.len()));
            assert!(catch_unwind(|| keel3d_doctor::parse_in_every_way(&bytes)).is_ok(), "sample {row}, round {round}");
        }
    }
}
