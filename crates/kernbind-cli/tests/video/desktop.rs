//! A window on a display of its own, which Xvfb keeps in a file and xdotool works.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::clips::Studio;

/// Only a broken window takes this long.
const PATIENCE: Duration = Duration::from_secs(90);

/// A process that ends with its test.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        // Asked politely, Xvfb removes its socket.
        if let Ok(None) = self.0.try_wait() {
            _ = Command::new("kill").arg(self.0.id().to_string()).status();
            _ = self.0.wait();
        }
    }
}

pub struct Desktop<'a> {
    studio: &'a Studio,
    window: Process,
    display: String,
    _server: Process,
}

/// The display at one moment, in the format of `xwd`.
pub struct Shot(Vec<u8>);

impl Shot {
    pub fn at(&self, [x, y]: [usize; 2]) -> [u8; 3] {
        let field = |number: usize| u32::from_be_bytes(self.0.as_chunks().0[number]) as usize;
        let (header, row, colors) = (field(0), field(12), field(19));
        [2, 1, 0].map(|channel| self.0[header + 12 * colors + y * row + 4 * x + channel])
    }

    pub fn is(&self, place: [usize; 2], color: [u8; 3]) -> bool {
        self.at(place)
            .iter()
            .zip(color)
            .all(|(own, other)| own.abs_diff(other) <= 3)
    }

    /// Whether `color` is anywhere in column `x` of the window.
    pub fn has(&self, x: usize, color: [u8; 3]) -> bool {
        (0..760).any(|y| self.is([x, y], color))
    }

    /// The pixels of a rectangle.
    pub fn part(&self, [left, top]: [usize; 2], [width, height]: [usize; 2]) -> Vec<[u8; 3]> {
        (0..width * height)
            .map(|pixel| self.at([left + pixel % width, top + pixel / width]))
            .collect()
    }
}

impl<'a> Desktop<'a> {
    /// Runs `kernbind view` with `arguments`, unless the test must be skipped.
    pub fn open(studio: &'a Studio, arguments: &str) -> Option<Self> {
        let server = Command::new("xdotool")
            .arg("version")
            .output()
            .and_then(|_| {
                Command::new("Xvfb")
                    .args(
                        "-displayfd 1 -noreset -nolisten tcp -screen 0 1400x800x24 -fbdir"
                            .split(' '),
                    )
                    .arg(studio.path(""))
                    .stdout(Stdio::piped())
                    .stderr(Stdio::null())
                    .spawn()
            });
        let mut server = Process(
            server
                .map_err(|error| {
                    kernbind_testing::skip("xvfb", format!("Xvfb or xdotool: {error}"))
                })
                .ok()?,
        );
        let display = format!(
            ":{}",
            BufReader::new(server.0.stdout.take()?)
                .lines()
                .next()
                .unwrap()
                .unwrap()
        );
        let log = std::fs::File::create(studio.path("printed")).unwrap();
        let mut command = studio.command(&format!("view {arguments} --device cpu"));
        command
            .env("DISPLAY", &display)
            .env("POCL_CACHE_DIR", studio.path("compiled"));
        let window = Process(
            command
                .stderr(log.try_clone().unwrap())
                .stdout(log)
                .spawn()
                .unwrap(),
        );
        let desktop = Self {
            studio,
            window,
            display,
            _server: server,
        };
        desktop.until("the window opens", |shot| !shot.is([2, 2], [0; 3]));
        desktop.act("search --name ^kernbind$ windowfocus --sync");
        Some(desktop)
    }

    /// Runs xdotool's `commands`.
    #[track_caller]
    pub fn act(&self, commands: &str) {
        let status = Command::new("xdotool")
            .args(commands.split(' '))
            .env("DISPLAY", &self.display)
            .status();
        assert!(status.unwrap().success(), "xdotool {commands}");
    }

    #[track_caller]
    pub fn drag(&self, [x, y]: [usize; 2], [to_x, to_y]: [usize; 2]) {
        self.act(&format!("mousemove {x} {y} sleep 0.3 mousedown 1 sleep 0.3 mousemove {to_x} {to_y} sleep 0.3 mouseup 1"));
    }

    /// All that the command has printed.
    pub fn printed(&self) -> String {
        std::fs::read_to_string(self.studio.path("printed")).unwrap()
    }

    /// Waits until the display passes `test`.
    #[track_caller]
    pub fn until(&self, what: &str, test: impl Fn(&Shot) -> bool) -> Shot {
        let start = Instant::now();
        loop {
            let shot = Shot(std::fs::read(self.studio.path("Xvfb_screen0")).unwrap());
            if test(&shot) {
                return shot;
            }
            assert!(
                start.elapsed() < PATIENCE,
                "it never came about that {what}\n{}",
                self.printed()
            );
            std::thread::sleep(Duration::from_millis(15));
        }
    }

    #[track_caller]
    pub fn sees(&self, place: [usize; 2], color: [u8; 3]) -> Shot {
        self.until(&format!("{place:?} is {color:?}"), |shot| {
            shot.is(place, color)
        })
    }

    /// Ends it with xdotool's `commands`, which must go well.
    #[track_caller]
    pub fn close(mut self, commands: &str) -> String {
        self.act(commands);
        assert!(
            self.window.0.wait().unwrap().success(),
            "{}",
            self.printed()
        );
        self.printed()
    }
}
