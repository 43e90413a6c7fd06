//! What binding and each of the planner's passes make of small pipelines. None of this needs a device.

use kernbind_lang::Target;
use kernbind_plan::{Operation, Outlook, Plan};

use super::{Input, Want, bind};
use crate::{Data, Kernel, Pipeline};

const GPU: Target = Target::SMALL_GPU;
const CPU: Target = Target {
    cpu: true,
    lanes: 8,
    compiler: kernbind_lang::Compiler::Pocl,
    ..GPU
};
const SCALE: &str = "#bind volume src\n#bind volume &!dst\n@KERNEL { @dst = 2 * @src; }";
const SHIFT: &str = "#bind volume &v\n@KERNEL { @v = @v(@ix + 1, @iy, 0); }";

fn steps(source: &str, count: usize) -> Pipeline {
    let (mut pipeline, kernel) = (Pipeline::new(), Kernel::new(source).unwrap());
    (0..count).fold(&mut pipeline, |all, _| all.push(kernel.clone()));
    pipeline
}

/// The plan for a square of zeros, as if it were to run for many frames.
fn plan<T: crate::Number + Default>(pipeline: &Pipeline, side: usize, target: Target) -> Plan {
    let data = Data::from_slice(&[side, side], &vec![T::default(); side * side]).unwrap();
    let mut input = Input::from(data.clone());
    input.kind = super::InputKind::Varying(data);
    let graph = bind(
        pipeline,
        vec![input],
        &[Want::Everything],
        target,
        Outlook::FRAMES,
        &|_| unreachable!(),
    );
    Plan::new(graph.unwrap(), Outlook::FRAMES).unwrap()
}

fn outline(operations: &[Operation]) -> String {
    let word = |operation: &Operation| match operation {
        Operation::Work(_) => Some("launch".to_owned()),
        Operation::Repeat { count, body } => Some(format!("{count}({})", outline(body))),
        Operation::Copy { .. } => Some("copy".to_owned()),
        Operation::Shade(_) => Some("shade".to_owned()),
        Operation::Fill { .. } => Some("fill".to_owned()),
        Operation::Swap(..) => Some("swap".to_owned()),
        Operation::CheckRange(_) => Some("check".to_owned()),
        Operation::Break(..) => Some("break".to_owned()),
        Operation::Advance(_) | Operation::Choose(_) | Operation::Once(_) => None,
    };
    Vec::from_iter(operations.iter().filter_map(word)).join(" ")
}

#[test]
fn a_stencil_gets_a_ping_pong_and_its_input_a_copy() {
    let plan = plan::<f32>(steps(SHIFT, 1).set_iterations(3), 8, GPU);
    assert_eq!(outline(&plan.operations), "copy 3(launch swap)");
}

#[test]
fn an_input_is_checked_first_and_a_large_one_on_the_device() {
    let narrow = steps("#bind point &a char?\n@KERNEL { @a.data[0] = 1; }", 1);
    let outline_for = |side| outline(&plan::<i64>(&narrow, side, GPU).operations);
    assert_eq!(outline_for(8), "check launch launch");
    assert_eq!(outline_for(512), "fill launch check launch launch");
}

#[test]
fn what_only_passes_between_fused_steps_has_no_buffer() {
    let plan = plan::<f32>(&steps(SCALE, 5), 8, GPU);
    assert_eq!(outline(&plan.operations), "launch");
    assert_eq!(plan.buffers.len(), 2);
}

#[test]
fn on_a_cpu_fused_steps_write_over_what_they_have_done_with() {
    let mut pipeline = steps(SHIFT, 1);
    pipeline
        .push_group("round", steps(SCALE, 3))
        .set_iterations(9);
    let text = plan::<f32>(&pipeline, 8, CPU).to_string();
    let looped = text.lines().rfind(|line| line.contains("launch kernel."));
    assert!(looped.unwrap().contains(": [] -> ["), "{text}");
}

#[test]
fn a_cpu_does_several_iterations_in_a_launch() {
    let outline_for = |side| {
        let plan = plan::<f32>(steps(SHIFT, 1).set_iterations(21), side, CPU);
        outline(&plan.operations)
    };
    assert_eq!(outline_for(8), "copy 1(fill launch swap)");
    assert_eq!(outline_for(2048), "copy 1(launch swap) launch swap");
}

#[test]
fn a_long_chain_takes_two_buffers_and_one_program() {
    let plan = plan::<f32>(&steps(SHIFT, 300), 8, GPU);
    assert_eq!(outline(&plan.operations), ["launch"; 300].join(" "));
    assert_eq!((plan.buffers.len(), plan.programs.len()), (3, 1));
}

#[test]
fn a_loop_keeps_what_it_reads_from_before_it() {
    let mix = "#bind volume &v\n#bind volume w\n@KERNEL { @v = @v(0, 0, 0) + @w(1, 0, 0); }";
    let mut pipeline = steps("#bind volume &v\n#bind volume &!w\n@KERNEL { @w = @v; }", 1);
    let mut round = steps(mix, 1);
    round.append(steps(SHIFT, 2));
    let plan = plan::<f32>(
        pipeline.push_group("round", round).set_iterations(5),
        8,
        GPU,
    );
    let text = plan.to_string();
    let writes_w = |line: &&str| line.split("->").nth(1).is_some_and(|to| to.contains("w#"));
    assert_eq!(text.lines().filter(writes_w).count(), 1, "{text}");
}
