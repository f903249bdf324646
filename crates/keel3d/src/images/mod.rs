//! Ops that sample images between their pixels. The stable interface is Python's.

mod attention;
mod corners;
mod deform_columns;
mod deform_conv;
mod roi_align;

pub use attention::{Attention, AttentionGrads, attend, attention_grads};
pub use deform_columns::{Sampling, Window, deform_columns, deform_columns_grads};
pub use deform_conv::{deform_conv, deform_conv_is_fused};
pub use roi_align::{Regions, roi_align, roi_align_grad};
