use super::{Groups, Reduce, Sizes};
use crate::runtime::gpu::{Buffer, Launch, Pairs, Param, Ptr, Queue, Reals, kernels, room};
use crate::{Array, DType, Result, Target};

kernels! {
    "points/scatter":
    fn group_keys(rows: Rows, keys: Ptr<u64>, numbers: Ptr<u32>, fault: Ptr<u64>);
    fn find_group_starts(rows: Rows, order: Ptr<u32>, starts: Ptr<u32>);
    fn check_starts(rows: Rows, given: Ptr<i64>, starts: Ptr<u32>, fault: Ptr<u64>);
    fn reduce_chunks(rows: Rows, sorted: Sorted);
    fn reduce_groups(rows: Rows, sorted: Sorted, out: Ptr<Reals>, winners: Ptr<i64>);
    fn first_maxima(rows: Rows, maxima: Ptr<Reals>, winners: Ptr<u32>, fault: Ptr<u64>);
    fn spread(rows: Rows, values: Ptr<Reals>, winners: Ptr<u32>, fault: Ptr<u64>);
}

/// As in `kernels.cu`.
const CHUNK: usize = 128;
/// A block keeps its room until its largest group is done.
const SMALL_BLOCK: usize = 64;

#[derive(Clone, Copy)]
#[repr(C)]
struct Sorted<'a> {
    order: Ptr<'a, u32>,
    starts: Ptr<'a, u32>,
    partials: Ptr<'a, f64>,
    partial_winners: Ptr<'a, u32>,
    reduce: Reduce,
}

impl Param for Sorted<'_> {}

#[derive(Clone, Copy)]
#[repr(C)]
struct Rows<'a> {
    features: Ptr<'a, Reals>,
    groups: Ptr<'a, i32>,
    count: u32,
    channels: u32,
    group_count: u32,
    width: u32,
    dtype: DType,
}

impl Param for Rows<'_> {}

impl<'a> Rows<'a> {
    /// All are row-major. `of_groups` is the array with a row for each group.
    fn new(features: &'a Array, groups: Ptr<'a, i32>, sizes: Sizes, of_groups: &Array) -> Self {
        let [count, channels, group_count] = [sizes.rows, sizes.channels, sizes.groups].map(|size| size as u32);
        let is_aligned = [features, of_groups].iter().all(|array| array.address().is_multiple_of(16));
        let width = if is_aligned && channels.is_multiple_of(4) { 4 } else { 1 };
        Self { features: features.ptr(), groups, count, channels, group_count, width, dtype: features.dtype() }
    }

    /// For an array of `rows` with these channels.
    fn launch<'q>(&self, queue: &'q Queue, rows: usize) -> Launch<'q> {
        queue.threads(rows * (self.channels / self.width) as usize)
    }
}

fn check<T>(queue: &Queue, fault: &Buffer<u64>, sizes: Sizes, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let ([group], result) = queue.read_faults_before(fault, work)?;
    group.map_or(Ok(result), |group| Err(sizes.no_such_group(group)))
}

/// The rows of each group are those at its places in `order`, or in their own order if that is null.
///
/// # Safety
/// Any `order` must be a permutation, and `starts` must have one for each group and the end, with none past the last row.
unsafe fn reduce_sorted(
    queue: &Queue,
    features: &Array,
    [order, starts]: [Ptr<u32>; 2],
    sizes: Sizes,
    reduce: Reduce,
    wants_winners: bool,
) -> Result<(Array, Option<Array>)> {
    let out = queue.empty(features.dtype(), &[sizes.groups, sizes.channels])?;
    let winners = wants_winners.then(|| queue.empty(DType::I64, out.shape())).transpose()?;
    let chunks = sizes.rows / CHUNK;
    let (partials, partial_winners) = queue.scratch((room(chunks * sizes.channels), room(chunks * sizes.channels)))?;
    let rows = Rows::new(features, Ptr::NULL, sizes, &out);
    let sorted = Sorted { order, starts, partials: partials.ptr(), partial_winners: partial_winners.ptr(), reduce };
    let threads = sizes.groups * (rows.channels / rows.width) as usize;
    let by_group = queue.blocks(threads.div_ceil(SMALL_BLOCK), SMALL_BLOCK as u32);
    // SAFETY: the caller vouches for the order, and each thread writes its own channels of a chunk or a group.
    unsafe {
        kernel::reduce_chunks(rows.launch(queue, chunks), rows, sorted)?;
        kernel::reduce_groups(by_group, rows, sorted, out.ptr(), Ptr::of(&winners))?;
    }
    Ok((out, winners))
}

pub(super) fn scatter(
    queue: &Queue,
    features: &Array,
    groups: Groups,
    sizes: Sizes,
    reduce: Reduce,
    wants_winners: bool,
) -> Result<(Array, Option<Array>)> {
    let (Groups::Numbers(given, _) | Groups::Starts(given)) = groups;
    let (features, given) = (queue.contiguous(features)?, queue.contiguous(given)?);
    let is_sorted = matches!(groups, Groups::Starts(_));
    let len = if is_sorted { 0 } else { sizes.rows };
    let (fault, starts, order) =
        queue.scratch((room(usize::from(!is_sorted)).zeroed(), room(sizes.groups + 1), room(len)))?;
    let rows = Rows::new(&features, if is_sorted { Ptr::NULL } else { given.ptr() }, sizes, &features);
    // SAFETY: both ways of finding the starts clamp them, and a sort gives a permutation.
    let reduce_in =
        |order| unsafe { reduce_sorted(queue, &features, [order, starts.ptr()], sizes, reduce, wants_winners) };
    if is_sorted {
        // SAFETY: both have a start for each group, and the end.
        let fault = queue.report(|fault| unsafe {
            kernel::check_starts(queue.threads(starts.len()), rows, given.ptr(), starts.ptr(), fault)
        })?;
        let reduced = reduce_in(Ptr::NULL)?;
        let [place] = fault.wait()?;
        place.map_or(Ok(reduced), |place| Err(sizes.out_of_order(place as usize)))
    } else {
        // The sort frees these before the output is made.
        let pairs = Pairs::new(queue, len)?;
        // SAFETY: each row has a key and a number.
        unsafe { kernel::group_keys(queue.threads(len), rows, pairs.keys.ptr(), pairs.values.ptr(), fault.ptr()) }?;
        check(queue, &fault, sizes, || {
            // SAFETY: each has an item for each row, or each group and the end. A group that does not exist is none.
            unsafe {
                queue.sort(pairs, len.into(), u32::BITS - rows.group_count.leading_zeros(), order.ptr())?;
                kernel::find_group_starts(queue.threads(starts.len()), rows, order.ptr(), starts.ptr())?;
            }
            reduce_in(order.ptr())
        })
    }
}

pub(super) fn first_maxima(
    queue: &Queue,
    features: &Array,
    groups: &Array,
    maxima: &Array,
    sizes: Sizes,
) -> Result<Array> {
    let winners = queue.filled(DType::I32, maxima.shape(), 0xff)?;
    let (features, groups, maxima) =
        (queue.contiguous(features)?, queue.contiguous(groups)?, queue.contiguous(maxima)?);
    let (rows, fault) = (Rows::new(&features, groups.ptr(), sizes, &maxima), queue.scratch(room(1).zeroed())?);
    // SAFETY: the kernel checks each group before it reads or writes its row.
    unsafe { kernel::first_maxima(rows.launch(queue, sizes.rows), rows, maxima.ptr(), winners.ptr(), fault.ptr()) }?;
    check(queue, &fault, sizes, || Ok(()))?;
    Ok(winners)
}

pub(super) fn spread(
    queue: &Queue,
    values: &Array,
    groups: &Array,
    winners: Option<&Array>,
    sizes: Sizes,
    out: &Target,
) -> Result<()> {
    let (values, groups) = (queue.contiguous(values)?, queue.contiguous(groups)?);
    let winners = queue.contiguous_if_any(winners)?;
    let winners = Ptr::of(&winners);
    let (rows, fault) = (Rows::new(out.array(), groups.ptr(), sizes, &values), queue.scratch(room(1).zeroed())?);
    // SAFETY: each thread writes its own elements of `out`, and checks its group before it reads that group's row.
    unsafe { kernel::spread(rows.launch(queue, sizes.rows), rows, values.ptr(), winners, fault.ptr()) }?;
    check(queue, &fault, sizes, || Ok(()))
}
