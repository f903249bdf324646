//! The program of its own, with no Python anywhere.

use std::process::Command;

fn run(arguments: &[&str]) -> (Option<i32>, String) {
    let done = Command::new(env!("CARGO_BIN_EXE_keel3d-doctor")).args(arguments).env("PATH", "").output().unwrap();
    (done.status.code(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
}

#[test]
fn explains_a_log() {
    let (status, printed) = run(&["explain", "../../tests/doctor/reports.jsonl"]);
    assert!(status == Some(1) && printed.contains("error[built-without-cuda]"), "{printed}");
}

#[test]
#[cfg(target_os = "linux")]
fn inspects_itself() {
    let (status, printed) = run(&["inspect", env!("CARGO_BIN_EXE_keel3d-doctor")]);
    assert!(status == Some(0) && printed.contains("libc.so.6") && !printed.contains("libpython"), "{printed}");
}

#[test]
fn says_when_there_is_no_python() {
    let (status, printed) = run(&["doctor"]);
    assert!(status == Some(2) && printed.contains("none on PATH"), "{printed}");
}
