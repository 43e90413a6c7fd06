//! What can be said of a kernel from outside its text.

use std::path::PathBuf;

/// The width of `fpreal` and `exint`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// 32 bits.
    Single,
    /// 64 bits.
    Double,
}

/// What can be said of a kernel from outside its text.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct KernelOptions {
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// More folders to look for `#import` and `#include` files in.
    pub include: Vec<PathBuf>,
    /// `#bind` lines to add or override. The word `#bind` may be left out.
    pub bind: Vec<String>,
    /// The kernel function to run, in place of `kernelName` or the first.
    pub entry: Option<String>,
    /// The kernel function to run after it, in place of `writeBack`.
    pub writeback: Option<String>,
    /// The width of `fpreal` and `exint`. By default 32 bits.
    pub precision: Option<Precision>,
}

impl KernelOptions {
    /// These options together with `outer`, which has the last word.
    pub(crate) fn overridden_by(&self, outer: &Self) -> Self {
        let name = |define: &String| define.split('=').next().map(str::to_owned);
        let kept = self.defines.iter().filter(|define| {
            outer
                .defines
                .iter()
                .all(|other| name(other) != name(define))
        });
        Self {
            defines: kept.chain(&outer.defines).cloned().collect(),
            include: [&outer.include[..], &self.include].concat(),
            bind: [&self.bind[..], &outer.bind].concat(),
            entry: outer.entry.clone().or(self.entry.clone()),
            writeback: outer.writeback.clone().or(self.writeback.clone()),
            precision: outer.precision.or(self.precision),
        }
    }
}
