//! Runs a program that may crash or hang.

use std::io::{self, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

const MOST_OUTPUT: u64 = 4 << 20;

pub(crate) struct Output {
    pub stdout: Vec<u8>,
    /// `None` if it ran out of time, or was not waited for.
    pub status: Option<ExitStatus>,
}

pub(crate) fn run(command: &mut Command, limit: Duration) -> io::Result<Output> {
    run_until(command, limit, |_| false)
}

/// Does not wait for the program to end once its output `is_complete`.
pub(crate) fn run_until(command: &mut Command, limit: Duration, is_complete: fn(&[u8]) -> bool) -> io::Result<Output> {
    let deadline = Instant::now() + limit;
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut pipe = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?.take(MOST_OUTPUT);
    let (sender, chunks) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let mut chunk = [0; 4096];
        while let Ok(length @ 1..) = pipe.read(&mut chunk) {
            let _ = sender.send(chunk[..length].to_vec());
        }
    })?;
    let mut output = Output { stdout: Vec::new(), status: None };
    while output.status.is_none() && !is_complete(&output.stdout) && Instant::now() < deadline {
        match chunks.recv_timeout(Duration::from_millis(200)) {
            Ok(chunk) => output.stdout.extend(chunk),
            // A process that it left behind may hold the pipe open.
            Err(RecvTimeoutError::Timeout) => output.status = child.try_wait()?,
            Err(RecvTimeoutError::Disconnected) => {
                thread::sleep(Duration::from_millis(1));
                output.status = child.try_wait()?;
            }
        }
    }
    output.stdout.extend(chunks.try_iter().flatten());
    if output.status.is_none() {
        // A process that is stuck in the driver may outlive its killing, so the wait is left to a thread.
        let _ = child.kill();
        let _ = thread::Builder::new().spawn(move || child.wait());
    }
    Ok(output)
}
