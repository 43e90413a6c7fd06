//! Has a C compiler hold our numbers against the headers of the FFmpeg that is loaded.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use super::constants::CONSTANTS;
use super::fields::{MOVING, NO};
use super::structs::{FIXED, SIZES};
use super::*;

const PRELUDE: &str = "
#include <stddef.h>
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/hwcontext.h>
#define CL_TARGET_OPENCL_VERSION 120
#define CUDA_VERSION
typedef void *CUcontext, *CUstream;
#include <libavutil/hwcontext_cuda.h>
#include <libavutil/hwcontext_opencl.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libavutil/timecode.h>
#define type_ type
";

fn field(structure: &str, name: &str, offset: usize, size: usize) -> String {
    format!(
        "offsetof({structure}, {name}) == {offset} && sizeof((({structure} *)0)->{name}) == {size}"
    )
}

#[test]
fn every_number_is_that_of_the_headers() {
    load().unwrap();
    let mut claims = vec![format!("LIBAVCODEC_VERSION_MAJOR == {}", version().0)];
    for &(structure, name, offsets, size) in MOVING {
        let is_too_new = name.contains("coded_side_data") && version() < V6_1;
        if offsets[major()] != NO && !is_too_new {
            claims.push(field(structure, name, offsets[major()].into(), size));
        }
    }
    claims.extend(
        FIXED
            .iter()
            .map(|&(structure, name, offset, size)| field(structure, name, offset, size)),
    );
    let whole = SIZES.iter().filter(|(_, extent, _)| *extent == "whole");
    claims.extend(whole.map(|(name, _, size)| format!("sizeof({name}) == {size}")));
    let known = CONSTANTS.iter().filter(|(.., since)| *since <= version());
    claims.extend(known.map(|(name, value, _)| format!("{name} == {value}")));

    let mut compiler = Command::new("cc");
    if let Some(folder) = std::env::var_os("KERNBIND_FFMPEG") {
        compiler.arg("-I").arg(Path::new(&folder).join("include"));
    }
    let compiler = compiler.args(["-fsyntax-only", "-w", "-x", "c", "-"]);
    let mut compiler = compiler.stdin(Stdio::piped()).spawn().unwrap();
    let asserts = String::from_iter(
        claims
            .iter()
            .map(|claim| format!("_Static_assert({claim}, {claim:?});\n")),
    );
    write!(compiler.stdin.take().unwrap(), "{PRELUDE}{asserts}").unwrap();
    assert!(compiler.wait().unwrap().success());
}
