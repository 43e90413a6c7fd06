//! What a user takes away from the window: a picture, and the command that reproduces it.

use std::io::Write;
use std::path::PathBuf;

use kernbind::internal::live::Live;
use kernbind::internal::of_parts;
use kernbind::{Job, StepSource};
use kernbind_data::{Array, Field, Grid};
use kernbind_preview::{Orbit, Quality};

use super::Engine;
use super::panes::Panes;
use crate::error::Result;
use crate::paint::{Sight, Subject};

const TOO_SOON: &str = "there is no result yet";

/// The first free name like `blur-1.png`, after the job's last step, or else its input.
fn free_name(job: &Job) -> PathBuf {
    let stem = job
        .steps
        .iter()
        .rev()
        .find_map(|step| match step {
            StepSource::Named(path) => path.file_stem(),
            _ => None,
        })
        .or_else(|| job.inputs.first()?.path.file_stem());
    let names = (1..).map(|number| {
        PathBuf::from(format!(
            "{}-{number}.png",
            stem.unwrap_or("kernbind".as_ref()).display()
        ))
    });
    names
        .into_iter()
        .find(|name| name.symlink_metadata().is_err())
        .expect("there are only so many files")
}

/// Saves the result as it looks: a grid whole and at its own size, and a mesh as it is seen. Says where.
pub(super) fn save(job: &Job, panes: &mut Panes) -> Result<String> {
    let (path, sight) = (free_name(job), panes.sight);
    let (pixels, [width, height]) = match &mut panes.result {
        None => return Ok(TOO_SOON.to_owned()),
        Some(Subject::Mesh(mesh)) => (
            mesh.draw(sight.orbit, sight.size, Quality::Fine),
            sight.size,
        ),
        // Only the data itself has its alpha.
        Some(Subject::Grid(grid)) if grid.shows_as_stored(&sight) => {
            grid.data().write(&path)?;
            return Ok(format!("saved {}", path.display()));
        }
        Some(Subject::Grid(grid)) => {
            let size = [grid.size()[0], grid.size()[1]];
            let picture = grid.paint(&Sight {
                size,
                orbit: Orbit::default(),
                ..sight
            })?;
            (
                bytemuck::pod_collect_to_vec(&grid.download(&picture)?),
                size,
            )
        }
    };
    let samples = pixels[..width * height]
        .iter()
        .flat_map(|pixel| [16, 8, 0].map(|shift| (pixel >> shift) as u8));
    let grid = Grid::flat(width, height, 3);
    let mut field = Field::new_grid("", grid, Array::from_vec(&grid.shape(), samples.collect())?)?;
    field.normalized = true;
    of_parts(field, None).write(&path)?;
    Ok(format!("saved {}", path.display()))
}

/// The arguments that the window's own lack: the values that were changed, the frames so far, and an output.
fn further_arguments(engine: &Engine) -> Vec<String> {
    let (job, position, scene) = (&engine.job, engine.position(), engine.panes.scene());
    let mut arguments = Vec::new();
    for control in &engine.report.controls {
        if let Some(text) = engine
            .values
            .get(&control.key)
            .filter(|text| control.takes(text))
        {
            arguments.extend(["-p".to_owned(), format!("{}={text}", control.short_key)]);
        }
    }
    let is_video = position.as_ref().is_some_and(|own| own.has_moving_input);
    if let Some(position) = position.filter(|own| {
        !is_video
            && own.frames.end == u64::MAX
            && job.video.frames.is_none()
            && job.video.trim.is_none()
    }) {
        arguments.extend(["--frames".to_owned(), format!("0:{}", position.frame + 1)]);
    }
    let output = match scene.look {
        _ if scene.is_mesh => "out.ply",
        _ if scene.slices.is_some() => "out.nrrd",
        None => "out.npz",
        Some(_) if is_video => "out.mp4",
        Some(_) if scene.shows_as_stored => "out.png",
        Some(_) => "out.exr",
    };
    if job.outputs.is_empty() && job.preview.is_none() {
        arguments.extend(["-o", output].map(str::to_owned));
    }
    arguments
}

pub(super) fn print_command(engine: &Engine) -> String {
    if engine.panes.result.is_none() {
        return TOO_SOON.to_owned();
    }
    let further = further_arguments(engine);
    let words = ["kernbind", "run"]
        .into_iter()
        .chain(engine.arguments.iter().chain(&further).map(String::as_str));
    // With `=` and `,` left bare, as people write them.
    let quote = |word: &str| match word
        .chars()
        .all(|letter| letter.is_ascii_alphanumeric() || "=,.:/_-+%".contains(letter))
        && !word.is_empty()
    {
        true => word.to_owned(),
        false => shlex::try_quote(word).unwrap_or_default().into_owned(),
    };
    match writeln!(
        std::io::stdout(),
        "{}",
        Vec::from_iter(words.map(quote)).join(" ")
    ) {
        Ok(())
            if !engine.values.is_empty() && engine.live.as_ref().is_some_and(Live::has_state) =>
        {
            "printed the command, which has these values from the first frame on".to_owned()
        }
        Ok(()) => "printed the command".to_owned(),
        Err(error) => format!("the command cannot be printed: {error}"),
    }
}
