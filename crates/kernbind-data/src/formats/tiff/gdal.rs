//! GDAL's own metadata: what the numbers of each band stand for.

use super::{GDAL_METADATA, Tags};
use crate::Meaning;

/// The roles of the items that tell of a band's quantity.
const QUANTITY: [&str; 4] = ["scale", "offset", "unittype", "description"];

const END: &str = "</GDALMetadata>";

impl Tags {
    /// What it says of the quantity in so many `channels`.
    pub(super) fn quantity(&self, channels: usize) -> Meaning {
        let (text, mut meaning) = (
            self.text(GDAL_METADATA).unwrap_or_default(),
            Meaning::default(),
        );
        let Ok(document) = roxmltree::Document::parse(&text) else {
            return meaning;
        };
        let mut calibration = vec![[1.0, 0.0]; channels];
        for item in document.root_element().children() {
            let band = item
                .attribute("sample")
                .and_then(|band| calibration.get_mut(band.parse::<usize>().ok()?));
            let value = item.text().unwrap_or_default().trim();
            match (item.attribute("role"), band, value.parse()) {
                (Some("scale"), Some([scale, _]), Ok(value)) => *scale = value,
                (Some("offset"), Some([_, offset]), Ok(value)) => *offset = value,
                (Some("unittype"), ..) if !value.is_empty() => {
                    meaning.quantity_unit = Some(value.to_owned())
                }
                _ => {}
            }
        }
        if calibration.iter().any(|own| *own != [1.0, 0.0]) {
            meaning.calibration = calibration;
        }
        meaning
    }

    /// Drops the items that are stale in numbers of this `meaning`, which may have `same_bands` as the file's.
    pub(super) fn update_metadata(&mut self, meaning: &Meaning, same_bands: bool, channels: usize) {
        let mut text = self.text(GDAL_METADATA).unwrap_or_default();
        let is_stale = |item: &roxmltree::Node| {
            item.attribute("name")
                .is_some_and(|name| name.starts_with("STATISTICS_"))
                || item.has_attribute("sample") && !same_bands
                || matches!(item.attribute("role"), Some("scale" | "offset"))
                || meaning.is_derived
                    && item
                        .attribute("role")
                        .is_some_and(|role| QUANTITY.contains(&role))
        };
        let stale = roxmltree::Document::parse(&text).map_or(Vec::new(), |document| {
            Vec::from_iter(
                document
                    .root_element()
                    .children()
                    .filter(is_stale)
                    .map(|item| item.range()),
            )
        });
        stale
            .into_iter()
            .rev()
            .for_each(|range| text.replace_range(range, ""));
        if meaning.calibration.len() == channels {
            let items = meaning.calibration.iter().enumerate().map(|(band, [scale, offset])| {
                format!(r#"<Item name="OFFSET" sample="{band}" role="offset">{offset}</Item><Item name="SCALE" sample="{band}" role="scale">{scale}</Item>"#)
            });
            let start = text
                .rsplit_once(END)
                .map_or("<GDALMetadata>", |parts| parts.0);
            text = format!("{start}{}{END}", items.collect::<String>());
        }
        if !text.is_empty() {
            self.set_text(GDAL_METADATA, &text);
        }
    }
}
