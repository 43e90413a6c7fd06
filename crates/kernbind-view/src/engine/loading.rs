//! Opens, plans and compiles on another thread, one thing at a time, while the last good steps go on.

use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::time::{Instant, SystemTime};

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
    /// When the task in hand was begun.
    pub busy_since: Option<Instant>,
    /// Whether an input has been saved, and not yet been read.
    has_stale_inputs: bool,
    /// Why the files or the values, as they are now, cannot be run.
    error: Option<(Task, String)>,
}

/// The outcome of a task.
pub struct Loaded {
    task: Task,
    update: kernbind::Result<Update>,
    /// The files that it asked for from what time on, and the values that it had.
    files: Vec<PathBuf>,
    start: SystemTime,
    values: Values,
}

/// Glibc would keep what the compiler and the old steps have freed, in a heap for each thread that loaded.
fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only what is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

impl Loader {
    pub fn new(sender: Sender<Message>) -> Self {
        Self {
            sender,
            watch: Watch::default(),
            looked: Instant::now(),
            waiting: Some(Task::Reopen),
            busy_since: None,
            has_stale_inputs: false,
            error: None,
        }
    }

    pub fn error(&self) -> Option<String> {
        self.error.as_ref().map(|(_, message)| message.clone())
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
                true => self.ran(0),
                false => _ = self.loader.waiting.get_or_insert(Task::Replan),
            }
        }
        let Some(task) = self
            .loader
            .waiting
            .take_if(|_| self.loader.busy_since.is_none())
        else {
            return Ok(());
        };
        (self.loader.busy_since, self.has_news) = (Some(Instant::now()), true);
        self.loader.has_stale_inputs &= task != Task::Reopen;
        let (job, values, footing, sender) = (
            self.job.clone(),
            self.values.clone(),
            self.live.as_ref().map(Live::footing),
            self.loader.sender.clone(),
        );
        std::thread::spawn(move || {
            let (mut files, start) = (Vec::new(), SystemTime::now());
            let update = match (task, footing) {
                (Task::Replan, Some(footing)) => footing.replan(&values),
                (Task::Reload, Some(footing)) => footing.reload(&job, &values, &mut files),
                _ => Live::open(&job, &values, &mut files).map(|live| Update::Whole(live.into())),
            };
            if task == Task::Reopen {
                files.extend(job.inputs.into_iter().map(|input| input.path));
            }
            let loaded = Loaded {
                task,
                update,
                files,
                start,
                values,
            };
            drop(sender.send(Message::Loaded(loaded.into())));
        });
        Ok(())
    }

    pub(super) fn adopt(
        &mut self,
        Loaded {
            task,
            update,
            files,
            start,
            values,
        }: Loaded,
    ) -> Result<()> {
        (self.loader.busy_since, self.has_news) = (None, true);
        self.loader.watch.add(files, start);
        let update = match update {
            Ok(update) => update,
            Err(error) => {
                self.refuse(task, error);
                return Ok(());
            }
        };
        self.loader
            .error
            .take_if(|(failed, _)| task > Task::Replan || *failed == task);
        self.tried = values;
        match (update, &mut self.live) {
            (Update::Steps(program), Some(live)) => live.replace(*program)?,
            (Update::Whole(live), _) => {
                // A simulation starts again, since its inputs have changed.
                self.target = self
                    .position()
                    .filter(|own| own.has_moving_input || !live.has_state())
                    .map(|own| own.frame);
                self.loader.watch.add(live.input_files().cloned(), start);
                self.live = Some(*live);
                self.panes.forget_input();
            }
            (_, None) => {}
        }
        self.report.controls = self.live.as_ref().map(Live::controls).unwrap_or_default();
        self.ran(0);
        if task > Task::Replan {
            return_free_memory();
        }
        Ok(())
    }

    fn refuse(&mut self, task: Task, error: kernbind::Error) {
        let is_first = self.live.is_none() && self.loader.error.is_none();
        if is_first && !matches!(error.kind(), ErrorKind::Kernel | ErrorKind::Binding) {
            self.report.failure = Some(error.into());
        } else if task > Task::Replan
            || self
                .loader
                .error
                .as_ref()
                .is_none_or(|(failed, _)| *failed == task)
        {
            log::error!("{error}");
            self.loader.has_stale_inputs |= task == Task::Reopen;
            self.loader.error = Some((task, error.to_string()));
        }
    }
}
