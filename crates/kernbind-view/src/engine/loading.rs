//! Opens, plans and compiles on another thread, one thing at a time, while the last good steps go on.

use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::time::Instant;

use kernbind::ErrorKind;
use kernbind::internal::Watch;
use kernbind::internal::live::{Live, Update, Values};

use super::{Engine, Message};
use crate::error::Result;

/// How much is to be done anew. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Task {
    Replan,
    Reload,
    Reopen,
}

pub(super) struct Loader {
    sender: Sender<Message>,
    watch: Watch,
    looked: Instant,
    waiting: Option<Task>,
    pub is_busy: bool,
    /// Whether an input has been saved, and not yet been read.
    has_stale_inputs: bool,
    /// Why the files, as they are now, cannot be run.
    pub error: Option<String>,
}

/// The outcome of a task.
pub struct Loaded {
    task: Task,
    update: kernbind::Result<Update>,
    /// The files that it asked for, and the values that it had.
    files: Vec<PathBuf>,
    values: Values,
}

impl Loader {
    pub fn new(sender: Sender<Message>) -> Self {
        Self {
            sender,
            watch: Watch::default(),
            looked: Instant::now(),
            waiting: Some(Task::Reopen),
            is_busy: false,
            has_stale_inputs: false,
            error: None,
        }
    }
}

impl Engine {
    /// Gives the job the user's values, and starts what those or a saved file call for.
    pub(super) fn load(&mut self) -> Result<()> {
        let loader = &mut self.loader;
        if loader.looked.elapsed() >= Watch::INTERVAL {
            let saved = loader.watch.saved();
            loader.has_stale_inputs |= self
                .live
                .iter()
                .flat_map(Live::input_files)
                .any(|input| saved.contains(input));
            loader.looked = Instant::now();
            if !saved.is_empty() {
                loader.waiting = Some(if loader.has_stale_inputs || self.live.is_none() {
                    Task::Reopen
                } else {
                    Task::Reload
                });
            }
        }
        if let Some(live) = self.live.as_mut().filter(|_| self.tried != self.values) {
            self.tried.clone_from(&self.values);
            match live.set(&self.values)? {
                true => self.ran(),
                false => _ = self.loader.waiting.get_or_insert(Task::Replan),
            }
        }
        let Some(task) = self.loader.waiting.take_if(|_| !self.loader.is_busy) else {
            return Ok(());
        };
        (self.loader.is_busy, self.has_news) = (true, true);
        self.loader.has_stale_inputs &= task != Task::Reopen;
        let (job, values, footing, sender) = (
            self.job.clone(),
            self.values.clone(),
            self.live.as_ref().map(Live::footing),
            self.loader.sender.clone(),
        );
        std::thread::spawn(move || {
            let mut files = Vec::new();
            let update = match (task, footing) {
                (Task::Replan, Some(footing)) => footing.replan(&values),
                (Task::Reload, Some(footing)) => footing.reload(&job, &values, &mut files),
                _ => Live::open(&job, &values, &mut files).map(|live| Update::Whole(live.into())),
            };
            drop(
                sender.send(Message::Loaded(
                    Loaded {
                        task,
                        update,
                        files,
                        values,
                    }
                    .into(),
                )),
            );
        });
        Ok(())
    }

    pub(super) fn adopt(
        &mut self,
        Loaded {
            task,
            update,
            files,
            values,
        }: Loaded,
    ) -> Result<()> {
        (self.loader.is_busy, self.has_news) = (false, true);
        self.loader.watch.add(files);
        let update = match update {
            Ok(update) => update,
            Err(error) => return self.refuse(task, error),
        };
        self.loader.error.take_if(|_| task > Task::Replan);
        self.tried = values;
        match (update, &mut self.live) {
            (Update::Steps(program), Some(live)) => live.replace(*program)?,
            (Update::Whole(live), _) => {
                // A simulation starts again, since its inputs have changed.
                self.target = self
                    .position()
                    .filter(|own| own.has_moving_input || !live.has_state())
                    .map(|own| own.frame);
                self.loader.watch.add(live.input_files().cloned());
                self.live = Some(*live);
                self.panes.forget_input();
            }
            (_, None) => {}
        }
        self.report.controls = self.live.as_ref().map(Live::controls).unwrap_or_default();
        self.ran();
        Ok(())
    }

    fn refuse(&mut self, task: Task, error: kernbind::Error) -> Result<()> {
        let is_first = self.live.is_none() && self.loader.error.is_none();
        match task {
            Task::Replan => return Err(error.into()),
            _ if is_first && !matches!(error.kind(), ErrorKind::Kernel | ErrorKind::Binding) => {
                self.report.failure = Some(error.into())
            }
            _ => {
                log::error!("{error}");
                self.loader.has_stale_inputs |= task == Task::Reopen;
                self.loader.error = Some(error.to_string());
                self.loader
                    .watch
                    .add(self.job.inputs.iter().map(|input| input.path.clone()));
            }
        }
        Ok(())
    }
}
