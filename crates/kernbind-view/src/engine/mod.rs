//! The thread that runs the job, and paints what the window is to show.

mod export;
mod loading;
mod panes;

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use kernbind::internal::Watch;
use kernbind::internal::live::{Control, Live, Position, Values};
use kernbind::{Device, Job};

use self::loading::{Loaded, Loader};
pub use self::panes::Scene;
use self::panes::{Panes, Refined};
use crate::error::{Error, Result};
use crate::paint::Sight;

/// A simulation that is catching up is shown this often.
const CATCHING_UP: Duration = Duration::from_millis(40);
/// Playing that is further behind than this does not hurry to make up for it.
const MOST_LATE: Duration = Duration::from_millis(250);

/// What the engine is told.
pub enum Message {
    Set(Values),
    See(Sight),
    /// The pane that the pointer is in, and where.
    Point(Option<(usize, [f32; 2])>),
    Play(bool),
    Seek(u64),
    /// Goes so many frames on, or back, and pauses.
    Step(i64),
    /// Has a mesh fill its pane again.
    Fit,
    Save,
    PrintCommand,
    /// Is dropped once all that came before is done.
    Flush(Sender<()>),
    Loaded(Box<Loaded>),
    Refined(Refined),
}

/// What it tells the window.
#[derive(Clone, Default)]
pub struct Report {
    pub scene: Scene,
    pub controls: Vec<Control>,
    pub position: Option<Position>,
    pub is_playing: bool,
    pub compiling_since: Option<Instant>,
    /// What is wrong now.
    pub error: Option<String>,
    /// What was last done at the user's word, and when.
    pub news: Option<(String, Instant)>,
    /// The job's device, and how many frames it has played.
    pub device: Option<Device>,
    pub frames: u64,
    /// Why the job cannot start, if no edit could mend that.
    pub failure: Option<Error>,
}

struct Engine {
    job: Job,
    arguments: Vec<String>,
    live: Option<Live>,
    loader: Loader,
    panes: Panes,
    /// The values that the user has chosen, and those that the job last tried.
    values: Values,
    tried: Values,
    /// The frame that is to be reached, and when the next is due.
    target: Option<u64>,
    due: Instant,
    /// What went wrong in running or painting a frame.
    fault: Option<String>,
    report: Report,
    has_news: bool,
}

/// Starts the engine, which hands each report to `tell`, and ends when that returns false.
pub fn start(
    job: Job,
    arguments: Vec<String>,
    tell: impl Fn(Report) -> bool + Send + 'static,
) -> Sender<Message> {
    let (sender, messages) = mpsc::channel();
    let engine = Engine {
        job,
        arguments,
        live: None,
        loader: Loader::new(sender.clone()),
        panes: Panes::new(sender.clone()),
        values: Values::new(),
        tried: Values::new(),
        target: None,
        due: Instant::now(),
        fault: None,
        report: Report {
            is_playing: true,
            ..Report::default()
        },
        has_news: true,
    };
    std::thread::spawn(move || engine.run(&messages, tell));
    sender
}

impl Engine {
    fn run(mut self, messages: &Receiver<Message>, tell: impl Fn(Report) -> bool) {
        loop {
            let outcome = self.work();
            self.note(outcome);
            if std::mem::take(&mut self.has_news) && !tell(self.report()) {
                return;
            }
            let wait = match (self.target, self.plays()) {
                (Some(_), _) => Duration::ZERO,
                (_, true) => self
                    .due
                    .saturating_duration_since(Instant::now())
                    .min(Watch::INTERVAL),
                _ => Watch::INTERVAL,
            };
            for message in messages
                .recv_timeout(wait)
                .into_iter()
                .chain(messages.try_iter())
            {
                let outcome = self.take(message);
                self.note(outcome);
            }
        }
    }

    fn note(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            log::error!("{error}");
            (
                self.fault,
                self.target,
                self.report.is_playing,
                self.has_news,
            ) = (Some(error.to_string()), None, false, true);
        }
    }

    fn position(&self) -> Option<Position> {
        self.live.as_ref()?.position()
    }

    fn plays(&self) -> bool {
        self.report.is_playing && self.position().is_some()
    }

    fn take(&mut self, message: Message) -> Result<()> {
        match message {
            Message::Set(values) => self.values = values,
            Message::See(sight) => self.panes.see(sight),
            Message::Point(pointer) => self.panes.point(pointer),
            Message::Play(plays) => {
                (self.report.is_playing, self.due, self.has_news) = (plays, Instant::now(), true)
            }
            Message::Seek(frame) => self.target = Some(frame),
            Message::Step(frames) => {
                self.target = self
                    .target
                    .or(self.position().map(|own| own.frame))
                    .map(|frame| frame.saturating_add_signed(frames));
                (self.report.is_playing, self.has_news) = (false, true);
            }
            Message::Fit => self.panes.fit(),
            Message::Save => {
                let news = export::save(&self.job, &mut self.panes)
                    .unwrap_or_else(|error| error.to_string());
                self.announce(news)
            }
            Message::PrintCommand => self.announce(export::print_command(self)),
            Message::Flush(waiter) => drop(waiter),
            Message::Loaded(loaded) => self.adopt(*loaded)?,
            Message::Refined(refined) => self.has_news |= self.panes.adopt(refined),
        }
        Ok(())
    }

    fn announce(&mut self, news: String) {
        log::info!("{news}");
        (self.report.news, self.has_news) = (Some((news, Instant::now())), true);
    }

    /// Notes that the job has a new result, after playing so many `frames`.
    fn ran(&mut self, frames: u64) {
        (self.fault, self.has_news) = (None, true);
        self.report.frames += frames;
        self.panes.outdate();
    }

    /// Does all that is due.
    fn work(&mut self) -> Result<()> {
        self.load()?;
        let (position, plays) = (self.position(), self.plays());
        let Some(live) = &mut self.live else {
            return Ok(());
        };
        let start = Instant::now();
        if let Some(frame) = self.target {
            while self.target.is_some() && start.elapsed() < CATCHING_UP {
                self.target = (!live.seek(frame)?).then_some(frame);
            }
            self.due = Instant::now();
            self.ran(0);
        } else if let Some(position) = position.filter(|_| plays && start >= self.due) {
            self.due =
                self.due.max(start - MOST_LATE) + Duration::from_secs_f64(position.rate.recip());
            if !live.advance()? {
                self.report.is_playing =
                    !position.is_live && position.frame > position.frames.start;
                self.target = Some(position.frames.start);
            }
            self.ran(1);
        }
        if let Some(live) = &mut self.live {
            self.has_news |= self.panes.refresh(live, !plays && self.target.is_none())?;
        }
        Ok(())
    }

    fn report(&self) -> Report {
        Report {
            scene: self.panes.scene(),
            position: self.position(),
            compiling_since: self.loader.busy_since,
            error: self.loader.error().or(self.fault.clone()),
            device: self.live.as_ref().map(Live::device),
            ..self.report.clone()
        }
    }
}
