//! `--check`: runs each launch alone, and keeps the first fault of each binding.

use kernbind_data::Array;
use kernbind_lang::{CheckRecord, Diagnostic, Fault, Kernel, Kind};
use kernbind_runtime::{Buffer, Launch};

use super::State;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{self, CheckPlan, Plan, Scan};

/// The faults so far.
#[derive(Default)]
pub(super) struct Findings(Vec<Finding>);

struct Finding {
    /// The step, the binding, and what went wrong.
    subject: (usize, Option<usize>, Fault),
    message: String,
}

impl Findings {
    /// Fails if there are any.
    pub fn verdict(&self) -> Result<()> {
        let messages: Vec<&str> = self
            .0
            .iter()
            .map(|finding| finding.message.as_str())
            .collect();
        match messages.is_empty() {
            true => Ok(()),
            false => Err(Error::new(ErrorKind::Check, messages.join("\n\nerror: "))),
        }
    }
}

impl State {
    pub(super) fn launch_checked(
        &mut self,
        plan: &Plan,
        planned: &plan::Launch,
        check: &CheckPlan,
        launch: &Launch,
        report: &Buffer,
    ) -> Result<()> {
        let kernel = &plan.programs[planned.program].kernel;
        let before: Vec<Vec<bool>> = check
            .scans
            .iter()
            .map(|scan| self.finite_elements(plan, scan))
            .collect::<Result<_>>()?;
        self.submit(launch)?;
        let report: Vec<i32> = bytemuck::pod_collect_to_vec(&self.queue.download(report)?);
        let mut records = plan.programs[planned.program].code.check_records(&report);
        for (scan, before) in check.scans.iter().zip(before) {
            let after = self.finite_elements(plan, scan)?;
            let element = before
                .iter()
                .zip(after)
                .position(|(&before, after)| before && !after);
            let span = kernel.usage(scan.binding).writes_raw;
            records.extend(element.zip(span).map(|(element, span)| {
                let [width, height, _] = scan.size;
                let index = [
                    element % width,
                    element / width % height,
                    element / width / height,
                ]
                .map(|axis| axis as i32);
                CheckRecord {
                    binding: Some(scan.binding),
                    array: None,
                    fault: Fault::NotFinite,
                    element,
                    span,
                    index,
                }
            }));
        }
        for record in records {
            let subject = (check.counter, record.binding, record.fault);
            if self
                .findings
                .0
                .iter()
                .all(|finding| finding.subject != subject)
            {
                let when = format!(
                    "in {}, iteration {}, frame {}",
                    planned.label, self.counters[check.counter].value, self.moment.frame
                );
                self.findings.0.push(Finding {
                    subject,
                    message: explain(kernel, check, &record, &when),
                });
            }
        }
        Ok(())
    }

    /// Whether all the numbers of each element are finite.
    fn finite_elements(&mut self, plan: &Plan, scan: &Scan) -> Result<Vec<bool>> {
        let buffer = self.buffer(plan, scan.buffer)?;
        let Scan {
            linear,
            size: [width, height, depth],
            ..
        } = *scan;
        let numbers = Array::new(
            linear.scalar,
            &[buffer.len() / linear.scalar.size()],
            self.queue.download(&buffer)?,
        )?
        .to_vec::<f64>()?;
        let is_finite = |element: usize| {
            let position = [
                element % width,
                element / width % height,
                element / width / height,
            ];
            let start = (0..3).fold(linear.offset, |start, axis| {
                start + linear.strides[axis] * position[axis] as i64
            });
            numbers[start as usize..][..linear.channels]
                .iter()
                .all(|number| number.is_finite())
        };
        Ok((0..width * height * depth).map(is_finite).collect())
    }
}

fn explain(kernel: &Kernel, check: &CheckPlan, record: &CheckRecord, when: &str) -> String {
    let binding = record.binding.map(|number| &kernel.bindings[number]);
    let name = binding
        .map(|binding| &binding.name)
        .or(record.array.as_ref());
    let name = name.map_or("a pointer".to_owned(), |name| format!("`{name}`"));
    let through_pointer = record
        .binding
        .is_none_or(|number| kernel.usage(number).raw.is_some());
    let index = match (binding.map(|binding| binding.kind), record.index) {
        (Some(Kind::Layer), [x, y, _]) if !through_pointer => format!("({x}, {y})"),
        (Some(Kind::Volume), [x, y, z]) if !through_pointer => format!("({x}, {y}, {z})"),
        (_, [index, ..]) => index.to_string(),
    };
    let (element, shape) = (
        record.element,
        record.binding.and_then(|number| check.shapes.get(number)),
    );
    let (message, more) = match record.fault {
        Fault::NotFinite => (
            format!("{name} is given NaN or infinity at element {element}"),
            None,
        ),
        Fault::OutOfRange => (
            format!("index {index} is out of range for {name} at element {element}"),
            shape.map(|shape| format!("{name} is {shape}")),
        ),
        Fault::Race => {
            let [number, other, _] = record.index;
            let (one, other) = (element.min(other as usize), element.max(other as usize));
            let message = format!(
                "elements {one} and {other} both update number {number} of {name}, so updates are lost"
            );
            (message, record.fault.advice().map(str::to_owned))
        }
    };
    let more = more.map(|more| format!("; {more}")).unwrap_or_default();
    let diagnostic = Diagnostic::at(record.span, message).help(format!("first {when}{more}"));
    kernel.explain(&diagnostic).to_string()
}
