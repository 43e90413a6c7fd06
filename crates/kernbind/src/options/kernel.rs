//! What can be said of a kernel from outside its text.

use std::path::PathBuf;

use super::{Size, options};
use crate::mirror::mirror;

/// The width of `fpreal` and `exint`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// 32 bits.
    Single,
    /// 64 bits.
    Double,
}

mirror! {
    /// What lies beyond the edge of a layer or volume.
    #[derive(Eq)]
    pub enum Border as kernbind_lang::Border {
        /// The nearest element.
        Clamp,
        /// The data, repeated.
        Wrap,
        /// The data, reflected.
        Mirror,
        /// Zero.
        Constant,
    }
}

options! {
    heading = "Kernels";

    /// What can be said of a kernel from outside its text.
    #[derive(Clone, Debug, Default, PartialEq)]
    #[non_exhaustive]
    pub struct KernelOptions {
        /// Macros, as `NAME` or `NAME=VALUE`.
        #[help = "Define a macro"]
        #[option(value_name = "NAME[=VALUE]", short = 'D', long = "define")]
        pub defines: Vec<String>,
        /// More folders to look for `#import` and `#include` files in.
        #[help = "Look for imports in this folder too"]
        #[option(value_name = "FOLDER", short = 'I')]
        pub include: Vec<PathBuf>,
        /// `#bind` lines to add or override. The word `#bind` may be left out.
        #[help = "Add or override a #bind line"]
        #[option(value_name = "KIND NAME …", per_step = true)]
        pub bind: Vec<String>,
        /// The kernel function to run, in place of `kernelName` or the first.
        #[help = "The kernel function to run [default: kernelName, or the first]"]
        #[option(value_name = "KERNEL", per_step = true)]
        pub entry: Option<String>,
        /// The kernel function to run after it, in place of `writeBack`.
        #[help = "The kernel function to run after it [default: writeBack]"]
        #[option(value_name = "KERNEL", per_step = true)]
        pub writeback: Option<String>,
        /// How many groups a shader runs along each axis. By default those that cover its output.
        #[help = "How many groups a shader runs [default: those that cover its output]"]
        #[option(value_name = "X[,Y[,Z]]", per_step = true)]
        pub groups: Option<Size>,
        /// The width of `fpreal` and `exint`. By default 32 bits.
        #[help = "The bits in fpreal and exint [default: 32]"]
        #[option(value_name = "32|64")]
        pub precision: Option<Precision>,
        /// The border of every layer and volume whose `#bind` line names none.
        #[help = "What lies beyond an edge, where a binding does not say [default: clamp]"]
        #[option(value_name = "clamp|wrap|mirror|constant")]
        pub border: Option<Border>,
    }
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
            groups: outer.groups.clone().or(self.groups.clone()),
            precision: outer.precision.or(self.precision),
            border: outer.border.or(self.border),
        }
    }
}
