//! Brings one of a plan's outputs to the host, for the sinks that write files.

use kernbind_data::{ChannelFit, Document};
use kernbind_execute::{Executor, timed};
use kernbind_plan::{DataOutput, Output};

use crate::error::Result;

pub struct Download {
    /// The position among the plan's outputs.
    pub output: usize,
    /// The channels that a picture is to be saved with. By default those of its source.
    pub channels: Option<usize>,
}

impl Download {
    pub fn fetch(&self, executor: &mut Executor) -> Result<Document> {
        let (mut document, residents) = executor.output(self.output)?;
        for (field, resident) in document.fields.iter_mut().zip(residents) {
            if let Some(resident) = resident {
                *field = field.filled(timed(&mut executor.seconds.download, || {
                    resident.download()
                })?);
            }
        }
        match &executor.plan().interface.outputs[self.output] {
            Output::Data(output) => Self::fit(document, output, self.channels),
            _ => Ok(document),
        }
    }

    /// The `document` of `output`, as it is to be saved.
    pub(crate) fn fit(
        mut document: Document,
        output: &DataOutput,
        channels: Option<usize>,
    ) -> Result<Document> {
        let is_single = document.fields.len() == 1;
        for (field, resident) in document.fields.iter_mut().zip(&output.residents) {
            let source = resident
                .as_ref()
                .and_then(|resident| resident.source_channels);
            let mut fit = ChannelFit::new(
                channels.filter(|_| is_single || field.name.is_empty()),
                source,
            );
            fit.fit(field)?;
            note_dropped_alpha(fit);
        }
        Ok(document.without_points(kernbind_lang::Binding::REMOVED)?)
    }
}

pub(crate) fn note_dropped_alpha(fit: ChannelFit) {
    if fit.drops_alpha() {
        log::info!(
            "the result's alpha varies, but its source had none, so it is not saved; `--channels 4` keeps it"
        );
    }
}
