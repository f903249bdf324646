//! Fits an MLP into a block's shared memory, as `mlp.cuh` lays it out.

use super::{Activation, Mlp};
use crate::DType;
use crate::fields::variants::{FIXED_SHAPES, FIXED_TIER, FixedShape, mlp_module};
use crate::runtime::gpu::{BLOCK, Launch, Queue, WARP};

/// The rows of a warp, and the side of a product, as in `mlp.cuh`.
pub const STEP: usize = 16;
const MOST_LAYERS: u32 = 64;
const WIDEST: u32 = 1024;
/// The warps that a multiprocessor has registers for, by the kernels' launch bounds.
const RESIDENT_WARPS: usize = 24;

/// The size of a kernel's blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blocks {
    warps: usize,
    bytes: usize,
}

impl Blocks {
    /// As many warps as fit, if that is enough to be worth it.
    fn fitting(shared_bytes: usize, fixed_bytes: usize, warp_bytes: usize) -> Option<Self> {
        let choices = [8, 4].map(|warps| Self { warps, bytes: fixed_bytes + warps * warp_bytes });
        choices.into_iter().find(|blocks| blocks.bytes <= shared_bytes)
    }

    /// Blocks stay, and take tile after tile, since each must first load the weights.
    pub fn count(&self, queue: &Queue, rows: usize) -> usize {
        let resident = queue.card.room_for(self.bytes).min(RESIDENT_WARPS / self.warps);
        rows.div_ceil(self.warps * STEP).min(queue.card.multiprocessors * resident)
    }

    pub fn launch<'a>(&self, queue: &'a Queue, rows: usize) -> Launch<'a> {
        queue.blocks(self.count(queue, rows), (self.warps * WARP) as u32).with_shared(self.bytes as u32)
    }
}

/// How one GPU runs one MLP.
pub struct Layout {
    /// Of the weights in shared memory, and of the activations.
    pub dtype: DType,
    element: &'static str,
    /// The shape, if kernels were built for it.
    pub fixed: Option<FixedShape>,
    pub forward: Blocks,
    pub backward: Blocks,
    /// `STEP` x `STEP` squares in the padded matrices.
    pub squares: usize,
    /// Whether shared memory has room for the weights' gradient too.
    pub has_room: bool,
}

/// A row of halves, with 8 more that keep neighbouring rows in different banks.
fn row_bytes(columns: usize) -> usize {
    2 * (columns + 8)
}

impl Layout {
    /// `None` unless four warps fit in `shared_bytes`.
    ///
    /// Let c(0), ..., c(L) be the widths of the stages from the inputs to the kept outputs, each rounded up to 16, and
    /// r(c) = 2 (c + 8) the bytes in a row. A block of w warps, with 16 rows each, then takes these bytes:
    ///
    /// ```text
    /// weights  = Σ c(l + 1) r(c(l))
    /// forward  = weights + 16 w (max r(c(even l)) + max r(c(odd l)))    stages take turns in two rooms
    /// backward = weights + 16 w Σ r(c(l))                               every stage is kept
    ///            + 4 Σ c(l + 1) c(l)                                    the weights' gradient, if there is room
    /// ```
    pub fn of(shared_bytes: usize, tier: u32, mlp: &Mlp, dtype: DType) -> Option<Self> {
        let element = dtype.on_tensor_cores(tier)?;
        let is_sound = mlp.given <= mlp.inputs && mlp.kept <= mlp.outputs;
        let is_small = [mlp.inputs, mlp.width, mlp.kept].iter().all(|size| (1..=WIDEST).contains(size));
        if !is_sound || !is_small || mlp.hidden_layers >= MOST_LAYERS {
            return None;
        }
        let padded = |size: u32| (size as usize).next_multiple_of(STEP);
        let layers = mlp.hidden_layers as usize;
        let stages = || {
            let hidden = std::iter::repeat_n(padded(mlp.width), layers);
            [padded(mlp.inputs)].into_iter().chain(hidden).chain([padded(mlp.kept)])
        };
        let matrices = || stages().skip(1).zip(stages());
        let weight_bytes: usize = matrices().map(|(rows, columns)| rows * row_bytes(columns)).sum();
        let weights: usize = matrices().map(|(rows, columns)| rows * columns).sum();
        let room = |parity| stages().skip(parity).step_by(2).map(row_bytes).max().unwrap_or(0);
        let all_stages = STEP * stages().map(row_bytes).sum::<usize>();
        let roomy = Blocks::fitting(shared_bytes, weight_bytes + 4 * weights, all_stages);

        let shape = [padded(mlp.inputs), mlp.width as usize, layers, padded(mlp.kept)];
        let may_be_fixed = dtype == DType::F16 && tier >= FIXED_TIER && mlp.activation == Activation::Relu;
        let fills_a_block = roomy.is_some_and(|blocks| blocks.warps * WARP == BLOCK as usize);
        Some(Self {
            dtype,
            element,
            fixed: (may_be_fixed && fills_a_block && FIXED_SHAPES.contains(&shape)).then_some(shape),
            forward: Blocks::fitting(shared_bytes, weight_bytes, STEP * (room(0) + room(1)))?,
            backward: roomy.or_else(|| Blocks::fitting(shared_bytes, weight_bytes, all_stages))?,
            squares: weights / (STEP * STEP),
            has_room: roomy.is_some(),
        })
    }

    /// `source` is `mlp` or `field`.
    pub fn module(&self, source: &str) -> String {
        mlp_module(source, self.element, self.fixed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nerfactos_colour_mlp_has_its_own_kernels_only_where_they_fit() {
        let mlp = Mlp {
            given: 63,
            inputs: 64,
            width: 64,
            hidden_layers: 2,
            outputs: 16,
            kept: 3,
            activation: Activation::Relu,
            output_activation: Activation::Sigmoid,
            padding: 1.0,
        };
        let weights = (64 + 64 + 16) * 144;
        let gradient = 4 * (64 + 64 + 16) * 64;
        let stages = 16 * (3 * 144 + 48);

        let on_hopper = Layout::of(232_448, 80, &mlp, DType::F16).unwrap();
        assert_eq!(on_hopper.fixed, Some([64, 64, 2, 16]));
        assert_eq!(on_hopper.forward, Blocks { warps: 8, bytes: weights + 8 * 16 * (144 + 144) });
        assert_eq!(on_hopper.backward, Blocks { warps: 8, bytes: weights + gradient + 8 * stages });
        assert_eq!(on_hopper.squares, 36);

        let on_turing = Layout::of(65_536, 75, &mlp, DType::F16).unwrap();
        assert!(on_turing.fixed.is_none() && !on_turing.has_room);
        assert_eq!(on_turing.backward, Blocks { warps: 4, bytes: weights + 4 * stages });
        assert!(Layout::of(65_536, 75, &mlp, DType::BF16).is_none());
        assert!(Layout::of(49_152, 75, &mlp, DType::F16).is_none());
    }
}
