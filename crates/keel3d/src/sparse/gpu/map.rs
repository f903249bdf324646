//! Builds neighbour tables; see `map.cu`.

use keel3d_cuda::PendingRead;

use super::index::{Index, REPORT_BYTES, WORD_BYTES, WordTable};
use crate::gpu::{Count, Kernel, MAX_SEGMENTS, Pairs, Param, Queue};
use crate::sparse::map::{Table, check_output_rows};
use crate::sparse::{Grid, Sites, Window};
use crate::{Array, DType, Error, Result};

const INSERT_OUTPUTS: Kernel = Kernel("sparse/map", c"insert_outputs");
const LIST_WORDS: Kernel = Kernel("sparse/map", c"list_words");
const SUM_SITES: Kernel = Kernel("sparse/map", c"sum_sites");
const RANK_OUTPUTS: Kernel = Kernel("sparse/map", c"rank_outputs");
const CONNECT_OUTPUTS: Kernel = Kernel("sparse/map", c"connect_outputs");
const REVERSE_TABLE: Kernel = Kernel("sparse/map", c"reverse_table");

/// A byte of `NO_ROW`.
const EMPTY: u8 = 0xff;

/// Turns a report's count of rows from the first one outside the grid into the error for that row.
fn check_inside(queue: &Queue, sites: &Sites, rows_from_first_outside: u64) -> Result<()> {
    if rows_from_first_outside == 0 {
        return Ok(());
    }
    let (coords, width) = (queue.contiguous(&sites.indices)?, 1 + sites.grid.axes());
    let row = coords.shape()[0] - rows_from_first_outside as usize;
    // SAFETY: the row exists, and its at most five values fit in one read.
    let words = unsafe { queue.stream.read(coords.address() + 4 * width * row, 4 * width) }?.wait()?;
    Err(sites.grid.outside(row, &bytemuck::cast_slice(&words)[..width]))
}

/// Waits for an index's report, and says whether there may be duplicates. Without a report, there may.
fn check_report(queue: &Queue, sites: &Sites, report: Option<PendingRead>) -> Result<bool> {
    let Some(report) = report else { return Ok(true) };
    let [rows_from_first_outside, has_duplicates, ..] = report.wait()?;
    check_inside(queue, sites, rows_from_first_outside)?;
    Ok(has_duplicates != 0)
}

pub fn first_rows(queue: &Queue, sites: &Sites) -> Result<Option<Array>> {
    let index = Index::new(queue, &sites.indices, sites.grid)?;
    check_report(queue, sites, index.read_report()?)?.then(|| index.link()?.first_rows(None)).transpose()
}

/// Returns the table and the first rows.
pub fn submanifold_table(queue: &Queue, sites: &Sites, window: &Window) -> Result<(Array, Option<Array>)> {
    let index = Index::new(queue, &sites.indices, sites.grid)?;
    if sites.is_checked {
        return Ok((index.link()?.neighbours(window)?, None));
    }
    // The table is queued before the wait, so the GPU has work while the host goes on to the next op.
    let report = index.read_report()?;
    let index = index.link()?;
    let neighbours = index.neighbours(window)?;
    let first_rows = check_report(queue, sites, report)?.then(|| index.first_rows(Some(&neighbours))).transpose()?;
    Ok((neighbours, first_rows))
}

/// Where `OutputReport` holds the number of words.
const WORD_COUNT_OFFSET: usize = 16;

/// Indexes a strided layer's output, with each site's rank as its row. Returns the index, its memory and the row count.
fn find_outputs(
    queue: &Queue,
    sites: &Sites,
    window: &Window,
    output_grid: &Grid,
) -> Result<(WordTable, Array, usize)> {
    let (rows, coords) = (sites.indices.shape()[0], sites.indices.address());
    let key_bits = u64::BITS - output_grid.words().leading_zeros();
    // Room for the worst case would be many times what scans need, so a table that fills up is made again larger.
    let mut capacity = 2 * rows + 1024;
    loop {
        capacity = capacity.min(i32::MAX as usize);
        let (memory, [report, slots, keys, values, sorted_slots, segment_sums]) = queue.scratch([
            REPORT_BYTES,
            WORD_BYTES * capacity,
            8 * capacity,
            4 * capacity,
            4 * capacity,
            4 * MAX_SEGMENTS,
        ])?;
        let (table, words) =
            (WordTable { slots, capacity }, Count { at_most: capacity, on_device: report + WORD_COUNT_OFFSET });
        // All that can be is queued before the wait, while the layer before is still running.
        // SAFETY: the report and the table are adjacent pieces of `memory`, and each list has a place for each slot.
        let [rows_from_first_outside, table_is_full, _, found] = unsafe {
            queue.stream.fill(report, 0, keys - report)?;
            queue.for_each(
                INSERT_OUTPUTS,
                rows,
                &[&coords, &(rows as u32), &sites.grid, window, output_grid, &table, &report],
            )?;
            queue.for_each(LIST_WORDS, capacity, &[&table, &keys, &values, &report])?;
            let pending = queue.stream.read(report, REPORT_BYTES)?;
            queue.sort(Pairs { keys, values }, words, key_bits, sorted_slots)?;
            queue.for_each_segment(SUM_SITES, capacity, &[&table, &sorted_slots, &report, &segment_sums])?;
            queue.for_each_segment(RANK_OUTPUTS, capacity, &[&table, &sorted_slots, &report, &segment_sums])?;
            pending.wait()?
        };
        check_inside(queue, sites, rows_from_first_outside)?;
        let output_rows = check_output_rows(found)?;
        if table_is_full == 0 {
            return Ok((table, memory, output_rows));
        }
        if capacity == i32::MAX as usize {
            return Err(Error::value(
                "indices",
                "sites whose outputs fit in a table of 2^31 slots",
                format!("{rows} that do not"),
            ));
        }
        capacity *= 4;
    }
}

/// Returns the table and the output's indices.
pub fn strided_table(queue: &Queue, sites: &Sites, window: &Window, output_grid: &Grid) -> Result<(Array, Array)> {
    queue.refuse_capture("the number of output sites")?;
    let sites = &Sites::new(queue.contiguous(&sites.indices)?, sites.grid);
    let (table, _memory, output_rows) = find_outputs(queue, sites, window, output_grid)?;
    let (rows, taps) = (sites.indices.shape()[0], window.taps());
    let neighbours = queue.filled(DType::I32, &[output_rows, taps], EMPTY)?;
    let indices = queue.empty(DType::I32, &[output_rows, 1 + output_grid.axes()])?;
    let params: &[&dyn Param] = &[
        &sites.indices.address(),
        &(rows as u32),
        &sites.grid,
        window,
        output_grid,
        &table,
        &(taps as u32),
        &neighbours.address(),
        &indices.address(),
    ];
    // SAFETY: ranks number the output's rows, and every input row was found to be inside the grid.
    unsafe { queue.for_each(CONNECT_OUTPUTS, rows, params) }?;
    Ok((neighbours, indices))
}

pub fn reverse_table(queue: &Queue, table: &Table, input_rows: usize) -> Result<Array> {
    let (entries, taps) = (table.neighbours.len(), table.taps());
    let reversed = queue.filled(DType::I32, &[input_rows, taps], EMPTY)?;
    // SAFETY: the table's entries are below `input_rows`.
    unsafe {
        queue.for_each(
            REVERSE_TABLE,
            entries,
            &[&table.neighbours.address(), &entries, &(taps as u32), &reversed.address()],
        )
    }?;
    Ok(reversed)
}
