//! What is true everywhere: CUDA's compatibility rules, who defines which symbol, and what mends each fault.

pub(crate) mod compilers;
pub(crate) mod cuda;
pub(crate) mod drop_ins;
pub(crate) mod extensions;
pub(crate) mod headers;
pub(crate) mod libraries;
pub(crate) mod module_names;
pub(crate) mod names;
pub(crate) mod owners;
pub(crate) mod remedies;
pub(crate) mod signatures;
pub(crate) mod symbols;
pub(crate) mod system;
pub(crate) mod torch_builds;
pub(crate) mod torch_releases;

use std::fmt;

/// The first two numbers of a version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Release(pub u32, pub u32);

/// It dropped more names and headers than any other.
const CUDA_13: Release = Release(13, 0);

impl Release {
    /// Reads "12.1", "2.2.2+cu121" or "12".
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.trim().split('.').map(|part| leading_number(part).filter(|&number| number < 10_000));
        Some(Self(numbers.next()??, numbers.next().flatten().unwrap_or(0)))
    }

    /// Reads CUDA's own form, in which 12040 is 12.4.
    pub fn from_cuda_number(number: u32) -> Self {
        Self(number / 1000, number % 1000 / 10)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

pub(crate) fn leading_number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

pub(crate) fn number_after(text: &str, mark: &str) -> Option<u32> {
    leading_number(text.rsplit_once(mark)?.1)
}

/// Orders symbol versions such as `GLIBCXX_3.4.29`.
pub(crate) fn version_numbers(version: &str) -> Vec<u32> {
    version.split(['_', '.']).filter_map(|part| part.parse().ok()).collect()
}
