//! The doctor's commands as one file that needs no Python.

use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    let own_command = env::current_exe().into_iter().map(Into::into).collect();
    keel3d_doctor::main(&keel3d_doctor::Host { own_command, python: None }, env::args_os()).into()
}
