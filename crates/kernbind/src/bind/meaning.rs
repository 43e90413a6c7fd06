//! What files say that their data stands for: told to the kernels that ask, and to the user where a kernel would miss it.

use kernbind_data::Transform;
use kernbind_lang::Binding;

use super::Binder;
use super::matching::Matched;
use super::value::{Value, ValueId};

/// Whether two grids of `size` lie within a hundredth of a cell of one another.
fn line_up([one, other]: [Transform; 2], size: [usize; 3]) -> bool {
    let Some(back) = one.inverse() else {
        return one == other;
    };
    let axes = if size[2] > 1 { 3 } else { 2 };
    (0..1 << axes).all(|corner: usize| {
        let at = [0, 1, 2].map(|axis| (corner >> axis & 1) as f64 * size[axis] as f64);
        back.apply(other.apply(at))
            .iter()
            .zip(at)
            .take(axes)
            .all(|(theirs, own)| (theirs - own).abs() < 0.01)
    })
}

impl Matched<'_> {
    /// Where binding `number`, of `size`, starts within a `whole`, if a parm called `name=BINDING:corner` says that it is a part. By default it is the middle.
    pub(super) fn corner_from_parm(
        &self,
        number: usize,
        whole: [usize; 3],
        size: [usize; 3],
    ) -> Option<[f64; 3]> {
        let (parm, ..) = self
            .call
            .facts()
            .find(|own| (own.1, own.2) == (number, "corner"))?;
        let (given, count) = (self.call.numbers_of(parm), parm.value_type.tuple_size_or(1));
        Some([0, 1, 2].map(|axis| {
            match &given {
                _ if axis >= count => 0.0,
                Some(numbers) => numbers
                    .get(axis)
                    .or(numbers.first())
                    .copied()
                    .unwrap_or(0.0),
                None => ((whole[axis] as f64 - size[axis] as f64) / 2.0).trunc(),
            }
        }))
    }

    /// Whether a parm asks for `fact` of binding `number`.
    fn asks(&self, number: usize, fact: &str) -> bool {
        self.call
            .facts()
            .any(|own| (own.1, own.2) == (number, fact))
    }
}

impl Binder<'_> {
    /// Answers the parms of `step` that are called `name=BINDING:scale`, `offset` or `degrees`.
    pub(super) fn answer_of_files(&self, step: &mut Matched) {
        for (parm, owner, fact) in step.call.facts() {
            let meaning = step.data[owner].and_then(|id| self.values[id].template.meaning());
            let (count, meaning) = (
                parm.value_type.tuple_size_or(1),
                meaning.cloned().unwrap_or_default(),
            );
            let numbers = match fact {
                "scale" | "offset" => {
                    let part = usize::from(fact == "offset");
                    let of = |channel| {
                        meaning
                            .calibration
                            .get(channel)
                            .or(meaning.calibration.last())
                            .unwrap_or(&[1.0, 0.0])[part]
                    };
                    Vec::from_iter((0..count).map(|channel| of(channel).to_string()))
                }
                "degrees" => vec![u8::from(meaning.is_in_degrees()).to_string()],
                _ => continue,
            };
            step.facts.insert(parm.name.clone(), numbers.join(","));
        }
    }

    /// Notes what `step` may take its data for, and it is not. Data that it takes to its quantity has no scale any more.
    pub(super) fn check_meanings(&mut self, step: &Matched) {
        let (kernel, mut notes) = (step.kernel, Vec::new());
        let is_read = |own: &(usize, &Binding, ValueId)| {
            own.1.kind.is_grid() && own.1.read && self.values[own.2].is_dense_grid()
        };
        let read = Vec::from_iter(step.present().filter(is_read));
        for &(number, binding, id) in &read {
            let (name, Some(meaning)) = (&binding.name, self.values[id].template.meaning()) else {
                continue;
            };
            if meaning.is_in_degrees()
                && !step.asks(number, "degrees")
                && kernel.uses_method(number, &["voxelsize", "xformtoworld"])
            {
                notes.push(format!("the cells of `{name}` are sized in degrees, not metres; `kernbind kernels hillshade` shows how a kernel converts them"));
            }
            let is_made_from = step
                .present()
                .any(|own| own.1.written && own.1.value_type.tuple != kernbind_lang::Tuple::Any);
            if let Some([scale, offset]) = meaning
                .calibration
                .first()
                .filter(|_| is_made_from && !step.asks(number, "scale"))
            {
                notes.push(format!("`{name}` has its stored numbers, without its file's scale of {scale} and offset of {offset}; parms with `name={name}:scale` and `name={name}:offset` get those"));
            }
        }
        // A kernel that goes by places in the world expects them to differ.
        let by_index = read.iter().filter(|own| {
            own.1.aligned != Some(false) && !kernel.uses_method(own.0, &["world", "xform"])
        });
        let placed =
            Vec::from_iter(by_index.filter(|own| self.values[own.2].template.source.is_some()));
        for other in placed.iter().skip(1) {
            let problem = mismatch(&self.values[placed[0].2], &self.values[other.2]);
            notes.extend(problem.map(|problem| {
                format!(
                    "`{}` and `{}` are taken cell by cell, but {problem}",
                    placed[0].1.name, other.1.name
                )
            }));
        }
        for (number, binding, id) in step.present().filter(|own| own.1.written) {
            let source = self.values[id].template.source.as_mut();
            if let Some(source) = source.filter(|source| {
                step.asks(number, "scale") && !source.meaning.calibration.is_empty()
            }) {
                source.meaning.derive();
                notes.push(format!("`{}` is saved without its file's scale, offset and unit, since the kernel asks for the scale and writes it", binding.name));
            }
        }
        for note in notes {
            self.note(format!("{}: {note}", step.name));
        }
    }
}

/// How `other` fails to line up with `first`, if it does.
fn mismatch(first: &Value, other: &Value) -> Option<String> {
    let [one, two] =
        [first, other].map(|value| value.template.meaning().cloned().unwrap_or_default());
    let help = "put them on one grid first, as `gdalwarp` does";
    let has_holes = |value: &Value| {
        value
            .template
            .source
            .as_ref()
            .is_some_and(kernbind_data::Source::has_holes)
    };
    match (
        one.system.zip(two.system),
        first.template.transform.zip(other.template.transform),
    ) {
        (Some((one, two)), _) if one != two => {
            Some(format!("one is in {one} and the other in {two}; {help}"))
        }
        (_, Some((one, two)))
            if !line_up([one, two.resized(other.size, first.size)], first.size) =>
        {
            Some(format!(
                "they lie in different places, or have cells of different sizes; {help}"
            ))
        }
        _ if has_holes(first) && has_holes(other) && first.input != other.input => Some(
            "both may have cells without data, and `valid` and the output know only the first's"
                .to_owned(),
        ),
        _ => None,
    }
}
