//! Gives a kept plan other values for its parms.

use kernbind_execute::Executor;
use kernbind_plan::Parm;

use crate::pipeline::{Action, Call, Step};
use crate::{Pipeline, Settings};

/// Makes `executor`, whose plan is of `planned`, run `wanted`, if that differs only in the time and in parms that are arguments.
pub(crate) fn adapt(executor: &mut Executor, planned: &mut Pipeline, wanted: &Pipeline) -> bool {
    let timeless = |settings: &Settings| Settings {
        time: None,
        ..settings.clone()
    };
    if timeless(&planned.settings) != timeless(&wanted.settings) {
        return false;
    }
    if planned.steps == wanted.steps {
        return true;
    }
    let (mut steps, mut changes) = (planned.steps.clone(), Vec::new());
    executor.visit_parms(|parm| changes.push(take_value(parm, &mut steps, wanted)));
    // Whatever is still different needs another plan.
    if steps != wanted.steps {
        return false;
    }
    planned.steps = steps;
    let mut changes = changes.into_iter();
    executor.visit_parms(|parm| {
        if let Some(Some(bytes)) = changes.next() {
            parm.bytes = bytes;
        }
    });
    true
}

/// Gives `parm` in `steps` the value that it has in `wanted`, and returns its argument, if a new
/// argument is all that takes. Planning anew reports a value that is wrong or missing.
fn take_value(parm: &Parm, steps: &mut [Step], wanted: &Pipeline) -> Option<Vec<u8>> {
    let ours = call_of(steps, &parm.step)?;
    let theirs = wanted
        .all_steps()
        .find(|step| step.name == parm.step)?
        .call()?;
    let binding = ours.kernel.parsed.bindings.get(parm.binding)?;
    let value = theirs.parameters.get(&binding.name);
    // Whether an optional parm has a value is part of the code.
    let suffices = match binding.optional {
        true => value.is_some() && ours.parameters.contains_key(&binding.name),
        false => value.is_some() || binding.default.is_some(),
    };
    let bytes = binding
        .parm_bytes(value.map(String::as_str))
        .ok()
        .filter(|_| suffices)?;
    match value {
        Some(value) => ours.parameters.insert(binding.name.clone(), value.clone()),
        None => ours.parameters.remove(&binding.name),
    };
    Some(bytes)
}

fn call_of<'a>(steps: &'a mut [Step], name: &str) -> Option<&'a mut Call> {
    steps.iter_mut().find_map(|step| match &mut step.action {
        Action::Group(inner) => call_of(inner, name),
        Action::Kernel(call) if step.name == name => Some(call),
        _ => None,
    })
}
