use super::{Allowed, Focal};
use crate::runtime::gpu::{Param, Ptr, Queue, Reals, kernels};
use crate::{Array, DType, Result, Target};

kernels! {
    "losses/focal":
    fn check_targets(terms: Terms, fault: Ptr<u64>);
    fn focal_loss(terms: Terms, wants_slopes: u32, out: Ptr<Reals>);
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Terms<'a> {
    logits: Ptr<'a, Reals>,
    targets: Ptr<'a, i64>,
    weights: Ptr<'a, Reals>,
    allowed: Allowed,
    gamma: f64,
    alpha: f64,
    rows: u32,
    classes: u32,
    dtype: DType,
}

impl Param for Terms<'_> {}

pub(super) fn focal_loss(
    queue: &Queue,
    logits: &Array,
    focal: &Focal,
    allowed: Allowed,
    wants_slopes: bool,
    out: &Target,
) -> Result<()> {
    let (logits, targets, weights) =
        (queue.contiguous(logits)?, queue.contiguous(focal.target)?, queue.contiguous(focal.weight)?);
    let terms = Terms {
        logits: logits.ptr(),
        targets: targets.ptr(),
        weights: if weights.len() == 0 { Ptr::NULL } else { weights.ptr() },
        allowed,
        gamma: focal.gamma,
        alpha: focal.alpha,
        rows: logits.shape()[0] as u32,
        classes: logits.shape()[1] as u32,
        dtype: logits.dtype(),
    };
    // SAFETY: each thread has one logit, and only an allowed target reaches the weights.
    let write =
        || unsafe { kernel::focal_loss(queue.threads(logits.len()), terms, wants_slopes.into(), out.array().ptr()) };
    // A backward pass has no new targets, and so does not wait.
    if wants_slopes {
        return write();
    }
    // SAFETY: each thread reads one target.
    let fault = queue.report(|fault| unsafe { kernel::check_targets(queue.threads(targets.len()), terms, fault) })?;
    write()?;
    let [row] = fault.wait()?;
    row.map_or(Ok(()), |row| Err(allowed.refuse(row as usize)))
}
