//! OME-XML, as far as it tells of one image's axes and voxel size.

use kernbind_types::Scalar;

use super::description::Description;
use super::page::Page;
use crate::meaning::{length_in, unit_name, unit_symbol};
use crate::{Axis, Field, Grid, Stack, Transform};

const SCHEMA: &str = "http://www.openmicroscopy.org/Schemas/OME/2016-06";

fn pixels<'a>(document: &'a roxmltree::Document) -> impl Iterator<Item = roxmltree::Node<'a, 'a>> {
    document
        .descendants()
        .filter(|node| node.has_tag_name("Pixels"))
}

/// What `text` says of the first image, whose pages are like `page`, if it is OME-XML.
pub fn read(text: &str, page: Page) -> Option<Description> {
    let document = roxmltree::Document::parse(text).ok()?;
    let pixels = pixels(&document).next()?;
    let number = |name: &str| pixels.attribute(name)?.parse::<f64>().ok();
    let axis = |axis: Axis| {
        let length: usize = pixels
            .attribute(&*format!("Size{}", axis.letter()))?
            .parse()
            .ok()?;
        // The samples of a pixel count as channels.
        Some((
            axis,
            if axis == Axis::Channel {
                (length / page.channels).max(1)
            } else {
                length
            },
        ))
    };
    let order = pixels
        .attribute("DimensionOrder")?
        .chars()
        .rev()
        .filter_map(Axis::called);
    let mut stack = Stack::new(order.map(axis).collect::<Option<Vec<_>>>()?)?;
    let channels = pixels
        .children()
        .filter(|node| node.has_tag_name("Channel"));
    let names: Option<Vec<String>> = channels
        .map(|node| node.attribute("Name").map(str::to_owned))
        .collect();
    stack.names = names
        .filter(|names| names.len() == stack.count(Axis::Channel))
        .unwrap_or_default();
    stack.interval = number("TimeIncrement").zip(unit_symbol(
        pixels.attribute("TimeIncrementUnit").unwrap_or("s"),
    ));

    let unit = |axis: char| {
        unit_symbol(
            pixels
                .attribute(&*format!("PhysicalSize{axis}Unit"))
                .unwrap_or("µm"),
        )
    };
    // All three are given in the unit of x.
    let side = |axis: char| {
        let factor = length_in(unit('X').as_deref(), unit(axis).as_deref());
        number(&format!("PhysicalSize{axis}")).map(|side| side * factor)
    };
    let sides = ['X', 'Y', 'Z'].map(side);
    let transform = Transform::of_voxels(sides.map(|side| side.unwrap_or(1.0)), [0.0; 3])
        .ok()
        .filter(|_| sides != [None; 3]);
    // Each of these may put a plane on any page.
    let is_in_order = pixels
        .children()
        .filter(|node| node.has_tag_name("TiffData"))
        .all(|node| {
            let number = |name: &str| {
                node.attribute(name)
                    .and_then(|text| text.parse::<usize>().ok())
                    .unwrap_or(0)
            };
            let page = stack.axes.iter().fold(0, |page: usize, &(axis, length)| {
                page.saturating_mul(length)
                    .saturating_add(number(&format!("First{}", axis.letter())))
            });
            number("IFD") == page
        });
    Some(Description {
        pages: Some(stack.pages()),
        doubt: match self::pixels(&document).count() {
            1 => (!is_in_order).then(|| {
                "its pages are not in the order of its axes, so each is read as a slice".to_owned()
            }),
            count => Some(format!(
                "it holds {count} images; pages of one size are read as one volume, so reads along z cross from one to the next. Save each in a file of its own"
            )),
        },
        stack: is_in_order.then_some(stack),
        unit: transform.and(unit('X')),
        transform,
    })
}

fn type_name(scalar: Scalar) -> Option<String> {
    match scalar {
        Scalar::F32 => Some("float".to_owned()),
        Scalar::F64 => Some("double".to_owned()),
        _ => (!scalar.is_float() && scalar.size() < 8).then(|| scalar.to_string()),
    }
}

/// `text` for the same image, as it is written here with numbers of `scalar`.
pub fn retyped(text: &str, scalar: Scalar) -> Option<String> {
    let (document, mut new, name) = (
        roxmltree::Document::parse(text).ok()?,
        text.to_owned(),
        type_name(scalar)?,
    );
    let pixels = pixels(&document).next()?;
    let is_retyped = pixels.attribute("Type") != Some(&name);
    // The names of files would lead a reader back to the source.
    for file in pixels
        .descendants()
        .rev()
        .filter(|node| node.has_tag_name("UUID"))
    {
        new.replace_range(file.range(), "");
    }
    for attribute in pixels.attributes().rev() {
        let value = match attribute.name() {
            "Type" => name.clone(),
            "SignificantBits" if is_retyped => (8 * scalar.size()).to_string(),
            "BigEndian" => cfg!(target_endian = "big").to_string(),
            _ => continue,
        };
        new.replace_range(attribute.range_value(), &value);
    }
    Some(new)
}

/// `text` as the value of an attribute, in ASCII as a TIFF's description must be.
fn escaped(text: &str) -> String {
    let letters = text.chars().filter(|letter| !letter.is_control());
    let escape = |letter: char| match letter.is_ascii() && !"<>&\"".contains(letter) {
        true => letter.to_string(),
        false => format!("&#{};", u32::from(letter)),
    };
    letters.map(escape).collect()
}

/// The description of `field`, if OME has its type.
pub fn write(
    field: &Field,
    grid: Grid,
    scalar: Scalar,
    transform: Option<Transform>,
) -> Option<String> {
    let stack = field
        .stack()
        .cloned()
        .or(Stack::new([(Axis::Slice, grid.size[2])]))?;
    let order: String = stack.axes.iter().rev().map(|own| own.0.letter()).collect();
    let [times, channels, slices] = Axis::ALL.map(|axis| stack.count(axis));
    let ([width, height, pages], samples) = (grid.size, grid.channels);
    let mut attributes = format!(
        r#"DimensionOrder="XY{order}" Type="{}" SizeX="{width}" SizeY="{height}" SizeZ="{slices}" SizeC="{}" SizeT="{times}" Interleaved="{}""#,
        type_name(scalar)?,
        channels * samples,
        samples > 1
    );
    let known = |unit: &&str| unit_name(unit).is_some();
    let unit = field
        .meaning()
        .and_then(|meaning| meaning.unit.as_deref())
        .filter(known);
    let unit = escaped(unit.unwrap_or("reference frame"));
    for (axis, side) in ['X', 'Y', 'Z']
        .into_iter()
        .zip(transform.iter().flat_map(Transform::voxel_size))
    {
        attributes += &format!(r#" PhysicalSize{axis}="{side}" PhysicalSize{axis}Unit="{unit}""#);
    }
    if let Some((interval, unit)) = stack.interval.as_ref().filter(|own| known(&&*own.1)) {
        attributes += &format!(r#" TimeIncrement="{interval}" TimeIncrementUnit="{unit}""#);
    }
    let channel = |number: usize| {
        let name = stack
            .names
            .get(number)
            .map(|name| format!(r#" Name="{}""#, escaped(name)));
        format!(
            r#"<Channel ID="Channel:0:{number}"{} SamplesPerPixel="{samples}"/>"#,
            name.unwrap_or_default()
        )
    };
    let channels: String = (0..channels).map(channel).collect();
    Some(format!(
        r#"<?xml version="1.0" encoding="UTF-8"?><OME xmlns="{SCHEMA}"><Image ID="Image:0"><Pixels ID="Pixels:0" {attributes}>{channels}<TiffData IFD="0" PlaneCount="{pages}"/></Pixels></Image></OME>"#
    ))
}
