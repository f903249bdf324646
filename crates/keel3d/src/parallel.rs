//! SIMD, and CPU threads that survive `fork`.
//!
//! rayon's global pool hangs in a forked child, whose copy has no threads. Each calling thread therefore keeps its
//! own pool, with no lock that a fork could copy while held, and replaces it when the process id changes.

use std::cell::RefCell;
use std::sync::{Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

struct Pool {
    process: u32,
    threads: Option<ThreadPool>,
}

impl Drop for Pool {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            // Stopping the parent's threads would take locks that they may have held at the fork.
            std::mem::forget(self.threads.take());
        }
    }
}

thread_local! {
    static POOL: RefCell<Pool> = const { RefCell::new(Pool { process: 0, threads: None }) };
}

/// Calls `work(scratch, index, chunk)` on each chunk of `values`. `scratch` is reused from chunk to chunk.
pub(crate) fn for_each_chunk<T: Send, Scratch: Default>(
    threads: usize,
    values: &mut [T],
    chunk_len: usize,
    work: impl Fn(&mut Scratch, usize, &mut [T]) + Sync,
) {
    if values.is_empty() {
        return;
    }
    let helpers = threads.min(values.len().div_ceil(chunk_len)) - 1;
    let chunks = Mutex::new(values.chunks_mut(chunk_len).enumerate());
    let next = || chunks.lock().unwrap_or_else(PoisonError::into_inner).next();
    let take_chunks = || {
        let mut scratch = Scratch::default();
        while let Some((index, chunk)) = next() {
            work(&mut scratch, index, chunk);
        }
    };
    if helpers == 0 {
        return take_chunks();
    }
    POOL.with_borrow_mut(|pool| {
        let process = std::process::id();
        if pool.process != process || pool.threads.as_ref().is_none_or(|pool| pool.current_num_threads() != threads - 1)
        {
            let builder =
                ThreadPoolBuilder::new().num_threads(threads - 1).thread_name(|index| format!("keel3d-{index}"));
            *pool = Pool { process, threads: builder.build().ok() };
        }
        // The caller works too, so nothing waits for a thread to wake, or on a system that refused more threads.
        let Some(pool) = &pool.threads else { return take_chunks() };
        pool.in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(|_| take_chunks()));
            take_chunks();
        });
    });
}

/// Calls `work(index, row)` on each row of `values`.
pub(crate) fn for_each_row<T: Send>(
    threads: usize,
    values: &mut [T],
    width: usize,
    rows_in_a_task: usize,
    work: impl Fn(usize, &mut [T]) + Sync,
) {
    for_each_chunk(threads, values, width.saturating_mul(rows_in_a_task), |(): &mut (), task, rows| {
        rows.chunks_mut(width).zip(task * rows_in_a_task..).for_each(|(row, index)| work(index, row));
    });
}

/// Runs `work` compiled for the best SIMD that the processor has. It must be marked `#[inline(always)]`.
///
/// The `FnOnce` bound matters: pulp calls a closure of another kind through a shim that is not inlined.
#[inline(always)]
pub(crate) fn with_simd<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}
