//! Keeps the panes' pictures up to date, doing only what a change calls for.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use kernbind::internal::live::Live;
use kernbind_preview::Quality;

use super::Message;
use crate::error::Result;
use crate::paint::{Look, Picture, Sight, Subject};

/// A mesh that has been left alone this long is drawn again, with shadows.
const REST: Duration = Duration::from_millis(400);

/// What the panes show.
#[derive(Clone, Default)]
pub struct Scene {
    /// From left to right.
    pub pictures: Vec<Picture>,
    /// These are of the result.
    pub description: String,
    pub is_mesh: bool,
    pub look: Option<Look>,
    pub shows_as_stored: bool,
    pub range: Option<[f64; 2]>,
    /// A volume's slice, and how many it has.
    pub slices: Option<[usize; 2]>,
    pub has_input: bool,
    /// What is under the pointer.
    pub reading: Option<String>,
}

/// The pictures of meshes with their shadows, and the number of the painting that they improve on.
pub struct Refined(u64, Vec<Option<Picture>>);

/// How much is out of date. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stale {
    Nothing,
    Reading,
    Pictures,
    Subjects,
}

pub(super) struct Panes {
    sender: Sender<Message>,
    pub sight: Sight,
    pointer: Option<(usize, [f32; 2])>,
    input: Option<Subject>,
    pub result: Option<Subject>,
    stale: Stale,
    scene: Scene,
    /// How many paintings there have been, and when the last was, unless it has been refined.
    paintings: u64,
    painted: Option<Instant>,
    is_refining: bool,
}

impl Panes {
    pub fn new(sender: Sender<Message>) -> Self {
        Self {
            sender,
            sight: Sight::default(),
            pointer: None,
            input: None,
            result: None,
            stale: Stale::Nothing,
            scene: Scene::default(),
            paintings: 0,
            painted: None,
            is_refining: false,
        }
    }

    pub fn scene(&self) -> Scene {
        self.scene.clone()
    }

    pub fn see(&mut self, sight: Sight) {
        self.stale = self.stale.max(if sight.compares == self.sight.compares {
            Stale::Pictures
        } else {
            Stale::Subjects
        });
        self.sight = sight;
    }

    pub fn point(&mut self, pointer: Option<(usize, [f32; 2])>) {
        (self.pointer, self.stale) = (pointer, self.stale.max(Stale::Reading));
    }

    pub fn outdate(&mut self) {
        self.stale = Stale::Subjects;
    }

    pub fn forget_input(&mut self) {
        self.input = None;
    }

    pub fn fit(&mut self) {
        for subject in [&mut self.input, &mut self.result] {
            subject.take_if(|own| matches!(own, Subject::Mesh(_)));
        }
        self.outdate();
    }

    fn shown(&mut self) -> impl Iterator<Item = &mut Subject> {
        self.input
            .iter_mut()
            .filter(|_| self.sight.compares)
            .chain(&mut self.result)
    }

    /// Says whether the scene has changed. A job `at_rest` gets better pictures later.
    pub fn refresh(&mut self, live: &mut Live, at_rest: bool) -> Result<bool> {
        if self.sight.size.contains(&0) {
            return Ok(false);
        }
        let (stale, sight) = (
            std::mem::replace(&mut self.stale, Stale::Nothing),
            self.sight,
        );
        if stale == Stale::Subjects {
            self.take_subjects(live)?;
        }
        if stale >= Stale::Pictures {
            self.scene.pictures = self
                .shown()
                .map(|subject| subject.paint(&sight))
                .collect::<Result<_>>()?;
            (self.paintings, self.painted) = (self.paintings + 1, Some(Instant::now()));
            self.describe();
        }
        if stale >= Stale::Reading {
            let under = self
                .pointer
                .and_then(|(pane, pixel)| Some(self.shown().nth(pane)?.read(&sight, pixel)));
            self.scene.reading = under.transpose()?.flatten();
        }
        if at_rest
            && !self.is_refining
            && self.painted.take_if(|when| when.elapsed() > REST).is_some()
        {
            self.refine();
        }
        Ok(stale > Stale::Nothing)
    }

    fn take_subjects(&mut self, live: &mut Live) -> Result<()> {
        let (result, device) = (live.result()?, live.device());
        self.result = Some(Subject::new(
            &result,
            live.scenery(),
            &device,
            self.result.take(),
        )?);
        self.scene.has_input = live.input_files().next().is_some();
        let moves = live.position().is_some_and(|own| own.has_moving_input);
        if self.sight.compares
            && (moves || self.input.is_none())
            && let Some(input) = live.input()?
        {
            self.input = Some(Subject::new(&input, &[], &device, self.input.take())?);
        }
        Ok(())
    }

    fn describe(&mut self) {
        let (scene, sight) = (&mut self.scene, &self.sight);
        let grid = match &self.result {
            Some(Subject::Grid(grid)) => Some(grid),
            _ => None,
        };
        scene.description = self.result.iter().map(Subject::describe).collect();
        (scene.is_mesh, scene.look) = (grid.is_none(), grid.and_then(|grid| grid.look(sight)));
        scene.shows_as_stored = grid.is_some_and(|grid| grid.shows_as_stored(sight));
        scene.range = grid.and_then(|grid| grid.range());
        scene.slices = grid
            .map(|grid| [grid.slice(sight), grid.size()[2]])
            .filter(|[_, count]| *count > 1);
    }

    fn refine(&mut self) {
        let meshes = Vec::from_iter(self.shown().map(|subject| match subject {
            Subject::Mesh(mesh) => Some(mesh.clone()),
            Subject::Grid(_) => None,
        }));
        self.is_refining = meshes.iter().any(Option::is_some);
        let (sight, painting, sender) = (self.sight, self.paintings, self.sender.clone());
        let draw = move || {
            let pictures = meshes
                .into_iter()
                .map(|mesh| Picture::of_mesh(&*mesh?, &sight, Quality::Fine).ok());
            drop(sender.send(Message::Refined(Refined(painting, pictures.collect()))));
        };
        self.is_refining.then(|| std::thread::spawn(draw));
    }

    /// Takes the better pictures, if they are still of what shows, and says whether they were.
    pub fn adopt(&mut self, Refined(painting, pictures): Refined) -> bool {
        self.is_refining = false;
        for (old, new) in self
            .scene
            .pictures
            .iter_mut()
            .zip(pictures)
            .filter(|_| painting == self.paintings)
        {
            *old = new.unwrap_or(old.clone());
        }
        painting == self.paintings
    }
}
