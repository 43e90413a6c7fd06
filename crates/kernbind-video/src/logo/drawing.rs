//! A logo of outlines, which is drawn at its final size: an SVG file, or lines of text.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::fontdb::{Database, Family, Query};
use resvg::usvg::{FontdbResolver, Group, Node, Options, Rect, Resolvers, Tree};

use super::resample::Raster;
use crate::{Error, Result};

/// The size of the font in the units of a text's drawing.
pub const EM: f64 = 100.0;
const LINE_SPACING: f64 = 1.25 * EM;

/// Plain fonts that systems are likely to have, the best first.
const SANS_SERIF: [&str; 6] = [
    "Noto Sans",
    "DejaVu Sans",
    "Liberation Sans",
    "Segoe UI",
    "Helvetica",
    "Arial",
];

pub struct Drawing {
    tree: Tree,
    /// The part that is the logo.
    area: Rect,
}

impl Drawing {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|error| Error::failed(error.to_string()))?;
        // Fonts are asked for only if there is text, which would be left out with none.
        let lacks_fonts = Arc::new(AtomicBool::new(false));
        let lacks = lacks_fonts.clone();
        let fonts = FontdbResolver::new(move || {
            let fonts = with_system_fonts(Database::new());
            lacks.store(fonts.is_empty(), Ordering::Relaxed);
            fonts
        });
        let tree = parse(&bytes, fonts)?;
        if lacks_fonts.load(Ordering::Relaxed) {
            return Err(Error::failed(
                "it has text, and this system has no fonts; install one, or turn the text into outlines when you export it",
            ));
        }
        let area = tree.size().to_non_zero_rect(0.0, 0.0).to_rect();
        Ok(Self { tree, area })
    }

    /// Centred lines of `text` in `color`. Letters that the `font` lacks come from the system's.
    pub fn of_text(text: &str, font: Option<&Path>, [red, green, blue]: [u8; 3]) -> Result<Self> {
        let mut fonts = Database::new();
        if let Some(path) = font {
            let failed = |reason: String| Error::failed(format!("{}: {reason}", path.display()));
            fonts
                .load_font_file(path)
                .map_err(|error| failed(error.to_string()))?;
            if fonts.is_empty() {
                return Err(failed(
                    "it is not a font; give a TrueType or OpenType file".to_owned(),
                ));
            }
        }
        // As numbers, no character can be taken for markup.
        let escaped = |line: &str| {
            String::from_iter(line.chars().map(|letter| {
                format!(
                    "&#{};",
                    u32::from(if letter.is_control() { ' ' } else { letter })
                )
            }))
        };
        let line = |(number, line): (usize, &str)| {
            format!(
                "<text y='{}'>{}</text>",
                number as f64 * LINE_SPACING,
                escaped(line)
            )
        };
        let lines: String = text.lines().enumerate().map(line).collect();
        let svg = format!(
            "<svg xmlns='http://www.w3.org/2000/svg' xml:space='preserve' width='1' height='1' font-family='sans-serif' \
             font-size='{EM}' text-anchor='middle' fill='rgb({red},{green},{blue})'>{lines}</svg>"
        );
        let fonts = with_system_fonts(fonts);
        if fonts.is_empty() {
            return Err(Error::failed(
                "this system has no fonts; install one, or give its file as `font`, as with --font FILE",
            ));
        }
        let tree = parse(svg.as_bytes(), FontdbResolver::new(|| fonts))?;
        let ink = tree
            .root()
            .abs_layer_bounding_box()
            .filter(|_| !text.trim().is_empty());
        let area = ink
            .ok_or_else(|| Error::usage("the text has nothing to draw"))?
            .to_rect();
        Ok(Self { tree, area })
    }

    pub fn size(&self) -> [f64; 2] {
        [self.area.width(), self.area.height()].map(f64::from)
    }

    /// The part of `size` at `corner`, when all of it is drawn at `whole`.
    pub fn drawn(&self, whole: [usize; 2], corner: [usize; 2], size: [usize; 2]) -> Result<Raster> {
        let mut pixmap =
            Pixmap::new(size[0] as u32, size[1] as u32).ok_or_else(super::too_large)?;
        let transform = Transform::from_translate(-self.area.x(), -self.area.y())
            .post_scale(
                whole[0] as f32 / self.area.width(),
                whole[1] as f32 / self.area.height(),
            )
            .post_translate(-(corner[0] as f32), -(corner[1] as f32));
        resvg::render(&self.tree, transform, &mut pixmap.as_mut());
        let pixels = pixmap
            .data()
            .as_chunks::<4>()
            .0
            .iter()
            .map(|pixel| pixel.map(|byte| f32::from(byte) / 255.0));
        Ok(Raster {
            size,
            pixels: pixels.collect(),
        })
    }
}

/// Adds the system's fonts to `fonts`, whose first, if any, is the one for text that names no font that is there.
fn with_system_fonts(mut fonts: Database) -> Database {
    let first = |fonts: &Database| Some(fonts.faces().next()?.families.first()?.0.clone());
    let given = first(&fonts);
    let mut system = Database::new();
    system.load_system_fonts();
    // Its namesakes must not be preferred to the face that was given.
    let others = system.faces().filter(|face| {
        face.families
            .iter()
            .all(|(name, _)| Some(name) != given.as_ref())
    });
    for face in others {
        fonts.push_face_info(face.clone());
    }
    let is_there = |name: &&str| {
        fonts
            .query(&Query {
                families: &[Family::Name(name)],
                ..Query::default()
            })
            .is_some()
    };
    let usual = SANS_SERIF.into_iter().find(is_there).map(str::to_owned);
    if let Some(family) = given.or(usual).or(first(&fonts)) {
        fonts.set_sans_serif_family(&family);
        fonts.set_serif_family(family);
    }
    fonts
}

fn parse(svg: &[u8], fonts: FontdbResolver) -> Result<Tree> {
    let linked = Mutex::new(None);
    let mut resolvers = Resolvers {
        font: &fonts,
        ..Resolvers::default()
    };
    // Nothing in a file may make us open another.
    resolvers.image_href.resolve_string = Box::new(|name, _, _| {
        *linked.lock().unwrap_or_else(PoisonError::into_inner) = Some(name.to_owned());
        None
    });
    let tree = Tree::from_data(svg, &Options::default(), &resolvers)
        .map_err(|error| Error::failed(error.to_string()))?;
    if let Some(name) = &*linked.lock().unwrap_or_else(PoisonError::into_inner) {
        return Err(Error::failed(format!(
            "it links to the picture `{name}`, which is not opened; embed that when you export it"
        )));
    }
    match missing_letters(tree.root()) {
        Some(letters) => Err(Error::failed(format!(
            "no font here has `{letters}`; install one that has, or give it with --font FILE"
        ))),
        None => Ok(tree),
    }
}

/// The first text in `group` that would be drawn as an empty box.
fn missing_letters(group: &Group) -> Option<&str> {
    group.children().iter().find_map(|node| match node {
        Node::Group(inner) => missing_letters(inner),
        Node::Text(text) => {
            let mut glyphs = text
                .layouted()
                .iter()
                .flat_map(|span| &span.positioned_glyphs);
            Some(glyphs.find(|glyph| glyph.id.0 == 0)?.text.as_str())
        }
        _ => None,
    })
}
