//! `--check`: guards accesses through pointers, and reads back what the guards reported.

use super::Generator;
use super::edits::Edits;
use super::placement::Storage;
use super::template::Values;
use crate::kernel::{Access, Kernel, Offset, Role, Subject, vector_access};
use crate::source::Span;
use crate::syntax::{Item, ItemKind};

/// Records that each channel of the report keeps.
const RING: usize = 64;
const RECORD: usize = 5;
const CHANNEL: usize = 2 + RECORD * RING;
/// Words at the start of the report that stray accesses are led to.
const SPARE: usize = 256;

/// The first fault of one kind in one binding, during one launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckRecord {
    /// The binding, unless a pointer had left all of them.
    pub binding: Option<usize>,
    /// Whether a NaN or an infinity was written. Else an index was out of range.
    pub not_finite: bool,
    /// The `@elemnum` of the work-item.
    pub element: usize,
    /// The access in the text.
    pub span: Span,
    /// The index, or the position in a grid.
    pub index: [i32; 3],
}

impl Kernel {
    /// The number of `int`s in the report of a checked launch.
    pub fn report_length(&self) -> usize {
        SPARE + 2 * (self.bindings.len() + 1) * CHANNEL
    }

    /// What a checked launch reported.
    pub fn check_records(&self, report: &[i32]) -> Vec<CheckRecord> {
        let channels = report
            .get(SPARE..)
            .unwrap_or_default()
            .chunks_exact(CHANNEL)
            .enumerate();
        let first = |(channel, words): (usize, &[i32])| {
            let records = words[2..].chunks_exact(RECORD).take(words[1] as usize);
            let record = records.min_by_key(|record| record[0])?;
            let site = record[1] as usize;
            let reference = self
                .references
                .iter()
                .find(|reference| reference.tokens.start == site);
            Some(CheckRecord {
                binding: Some(channel / 2).filter(|&number| number < self.bindings.len()),
                not_finite: channel % 2 == 1,
                element: record[0] as usize,
                span: reference.map_or(self.code.tokens.at(site).span, |reference| reference.span),
                index: [record[2], record[3], record[4]],
            })
        };
        channels.filter_map(first).collect()
    }
}

impl Generator<'_> {
    pub(super) fn check_support(&self) -> String {
        let bindings = &self.kernel.bindings;
        let mut extents = Vec::new();
        for number in (0..bindings.len()).filter(|&number| !bindings[number].constant) {
            let (place, owner) = (self.place(number), &bindings[self.owner(number)].name);
            let Storage::Linear(linear) = place.storage else {
                continue;
            };
            let values = (
                number as i64,
                "read",
                linear.bytes(place.entries.map_or(place.size, |count| [count, 1, 1])),
            );
            // No binding number stands for offsets, so only their address finds them.
            let offsets = place
                .entries
                .map(|_| (-2, "offsets", 4 * (place.size[0] + 1)));
            for (known_as, field, bytes) in std::iter::once(values).chain(offsets) {
                let start = format!("(long)kb->{owner}_{field}");
                extents.push(format!(
                    "if (!start && (binding == {known_as} || (binding < 0 && kb_points_into(base, {start}, {bytes}))))\n    \
                     binding = {number}, start = {start}, bytes = {bytes};"
                ));
            }
        }
        let mut values = Values::default();
        values
            .set("SPARE", SPARE)
            .set("RING", RING)
            .set("BINDINGS", bindings.len())
            .lines("EXTENTS", extents);
        values.fill(include_str!("templates/check.cl"))
    }

    /// The names that `item` declares as pointers into global memory.
    fn pointers(&self, item: &Item) -> Vec<&str> {
        let tokens = &self.kernel.code.tokens;
        let declared = |keyword: usize| {
            let star = (keyword..item.tokens.end).find(|&index| !tokens[index].is_identifier())?;
            let name = (star + 1..).find(|&index| {
                !tokens
                    .at(index)
                    .is_any(&["const", "restrict", "__restrict"])
            })?;
            let is_plain =
                tokens[star].is("*") && tokens.at(name + 1).is_any(&["=", ",", ";", ")", "#"]);
            (is_plain && tokens.at(name).is_identifier()).then(|| tokens.at(name).text.as_str())
        };
        item.tokens
            .clone()
            .filter(|&index| tokens[index].is_any(&["global", "__global"]))
            .filter_map(declared)
            .collect()
    }

    /// The pointers that `item` can name. A macro is taken to be used in the block.
    fn pointers_in_scope(&self, item: &Item) -> Vec<&str> {
        match item.kind {
            ItemKind::Macro => self.pointers(&self.kernel.code.items[self.block.item]),
            ItemKind::Declaration => Vec::new(),
            _ => self.pointers(item),
        }
    }

    pub(super) fn has_pointers(&self, item: &Item) -> bool {
        let pointers = self.pointers_in_scope(item);
        self.kernel.code.tokens[item.tokens.clone()]
            .iter()
            .any(|token| token.is_any(&pointers))
    }

    /// Sends the index of every subscript, `*(p + i)`, atomic, `vload` and `vstore` through `kb_checked_index`.
    pub(super) fn check_pointers(&self, edits: &mut Edits) {
        let code = &self.kernel.code;
        let tokens = &code.tokens;
        for (number, item) in code
            .items
            .iter()
            .enumerate()
            .filter(|&(number, _)| self.block.reached[number])
        {
            let pointers = self.pointers_in_scope(item);
            let in_block = number == self.block.item || matches!(item.kind, ItemKind::Macro);
            // For a pointer that starts at `index`: its last token, and its binding if that is known, else -1.
            let pointer_at = |index: usize| {
                let reference = self
                    .kernel
                    .references
                    .iter()
                    .find(|r| r.tokens.start == index && r.access == Access::Raw);
                if let Some((reference, Subject::Binding(binding))) =
                    reference.map(|r| (r, r.subject))
                {
                    return Some((
                        reference
                            .brackets
                            .map_or(reference.tokens.end - 1, |[_, close]| close),
                        binding as i64,
                    ));
                }
                let binding =
                    self.block
                        .parameters
                        .iter()
                        .find_map(|parameter| match parameter.role {
                            Role::Data(binding)
                                if in_block
                                    && tokens[parameter.name].text == tokens[index].text =>
                            {
                                Some(binding as i64)
                            }
                            _ => None,
                        });
                let is_pointer =
                    tokens[index].is_any(&pointers) && !tokens.before(index).is_any(&[".", "->"]);
                is_pointer.then_some((index, binding.unwrap_or(-1)))
            };
            let is_macro = matches!(item.kind, ItemKind::Macro);
            for index in item
                .tokens
                .clone()
                .filter(|&index| tokens[index].in_directive == is_macro)
            {
                let subscript = || {
                    let (last, binding) =
                        pointer_at(index).filter(|&(last, _)| tokens.followed_by(last, "["))?;
                    Some((
                        index..last + 1,
                        last + 2..tokens.closing(last + 1)?,
                        1,
                        binding,
                    ))
                };
                let vector = || {
                    let (width, _) =
                        vector_access(&tokens[index].text).filter(|_| tokens.is_call(index))?;
                    let [.., offset, pointer] = &tokens.arguments(index + 1)?[..] else {
                        return None;
                    };
                    Some((
                        pointer.clone(),
                        offset.clone(),
                        width,
                        pointer_at(pointer.start)?.1,
                    ))
                };
                let sum = || {
                    let (last, binding) = pointer_at(index)?;
                    let Offset { end, .. } = Offset::of(tokens, index, last)?;
                    Some((index..last + 1, last + 2..end, 1, binding))
                };
                let Some((pointer, offset, width, binding)) =
                    subscript().or_else(vector).or_else(sum)
                else {
                    continue;
                };
                let pointer = edits.spell(pointer);
                let step = format!("{width} * sizeof *({pointer})");
                let mut call =
                    format!("kb_checked_index(kb, {pointer}, {step}, {binding}, {index}, ");
                // A pointer's sum is in 64 bits term by term, so that `p - i` works for a `uint`.
                if let sign @ ("+" | "-") = tokens.before(offset.start).text.as_str() {
                    edits.replace(offset.start - 1, "+ ");
                    call += &format!("0L {sign}");
                }
                edits.after(offset.start - 1, &call);
                edits.before(offset.end, ")");
            }
        }
    }
}
