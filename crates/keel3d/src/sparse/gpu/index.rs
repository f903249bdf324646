//! A hash index of given sites; see `index.cuh`.

use keel3d_cuda::PendingRead;

use crate::gpu::{Kernel, Param, Queue};
use crate::sparse::{Grid, Window};
use crate::{Array, DType, Result};

const INSERT_SITES: Kernel = Kernel("sparse/map", c"insert_sites");
const RANK_WORDS: Kernel = Kernel("sparse/map", c"rank_words");
const LINK_ROWS: Kernel = Kernel("sparse/map", c"link_rows");
const FIND_FIRST_ROWS: Kernel = Kernel("sparse/map", c"find_first_rows");
const FIND_NEIGHBOURS: Kernel = Kernel("sparse/map", c"find_neighbours");

pub const WORD_BYTES: usize = 16;
pub const REPORT_BYTES: usize = 32;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct WordTable {
    pub slots: usize,
    pub capacity: usize,
}

impl Param for WordTable {}

/// Sites, and the memory of their index. Rows outside the grid are left out of it.
pub struct Index<'a> {
    queue: &'a Queue<'a>,
    coords: Array,
    rows: u32,
    grid: Grid,
    table: WordTable,
    row_of_rank: usize,
    report: usize,
    _memory: Array,
}

impl<'a> Index<'a> {
    /// Marks the occupied cells. `indices` must be `[rows, 1 + axes]` int32.
    pub fn new(queue: &'a Queue<'a>, indices: &Array, grid: Grid) -> Result<Self> {
        let (coords, count) = (queue.contiguous(indices)?, indices.shape()[0]);
        // Even if every site has a word to itself, a search ends at an empty slot.
        let capacity = count + count / 2 + 1;
        let (memory, [report, slots, row_of_rank]) = queue.scratch([REPORT_BYTES, WORD_BYTES * capacity, 4 * count])?;
        let (table, rows) = (WordTable { slots, capacity }, count as u32);
        // SAFETY: the report and the table are adjacent pieces of `memory`, and there is a rank for each row.
        unsafe {
            queue.stream.fill(report, 0, row_of_rank - report)?;
            queue.for_each(INSERT_SITES, count, &[&coords.address(), &rows, &grid, &table, &row_of_rank, &report])?;
        }
        Ok(Self { queue, coords, rows, grid, table, row_of_rank, report, _memory: memory })
    }

    /// Starts reading the `IndexReport`, unless the stream is being captured and so cannot be waited for.
    pub fn read_report(&self) -> Result<Option<PendingRead<'a>>> {
        if self.queue.stream.is_capturing()? {
            return Ok(None);
        }
        // SAFETY: the report has `REPORT_BYTES` bytes.
        Ok(Some(unsafe { self.queue.stream.read(self.report, REPORT_BYTES) }?))
    }

    /// Links each occupied cell to its first row, which look-ups need.
    pub fn link(self) -> Result<LinkedIndex<'a>> {
        let Self { queue, rows, grid, table, row_of_rank, report, .. } = &self;
        // SAFETY: ranks number the distinct sites, of which there are no more than rows.
        unsafe {
            queue.for_each(RANK_WORDS, table.capacity, &[table, report])?;
            queue.for_each(LINK_ROWS, *rows as usize, &[&self.coords.address(), rows, grid, table, row_of_rank])?;
        }
        Ok(LinkedIndex(self))
    }
}

/// An index that can say which row is at a cell.
pub struct LinkedIndex<'a>(Index<'a>);

impl LinkedIndex<'_> {
    /// The `[rows, taps]` table of a centred window.
    pub fn neighbours(&self, window: &Window) -> Result<Array> {
        let Index { queue, coords, rows, grid, table, row_of_rank, .. } = &self.0;
        let neighbours = queue.empty(DType::I32, &[*rows as usize, window.taps()])?;
        let lines = window.kernel[..3].iter().product::<i32>() as u32;
        let params: &[&dyn Param] =
            &[&coords.address(), rows, grid, window, &lines, table, row_of_rank, &neighbours.address()];
        // SAFETY: each thread writes one line of one row of `neighbours`.
        unsafe { queue.for_each(FIND_NEIGHBOURS, *rows as usize * lines as usize, params) }?;
        Ok(neighbours)
    }

    /// The first row at each row's cell, or -1 outside the grid. Empties the other rows of a table from `neighbours`.
    pub fn first_rows(&self, neighbours: Option<&Array>) -> Result<Array> {
        let Index { queue, coords, rows, grid, table, row_of_rank, .. } = &self.0;
        let first_rows = queue.empty(DType::I32, &[*rows as usize])?;
        let (neighbours, taps) = neighbours.map_or((0, 0), |table| (table.address(), table.shape()[1] as u32));
        let params: &[&dyn Param] =
            &[&coords.address(), rows, grid, table, row_of_rank, &first_rows.address(), &neighbours, &taps];
        // SAFETY: each thread writes only its own row of both arrays.
        unsafe { queue.for_each(FIND_FIRST_ROWS, *rows as usize, params) }?;
        Ok(first_rows)
    }
}
