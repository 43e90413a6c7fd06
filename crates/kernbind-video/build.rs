//! Tells the source which FFmpeg it is being linked with.

fn main() {
    for version in ["6_0", "6_1", "7_0", "7_1"] {
        println!("cargo::rustc-check-cfg=cfg(ffmpeg_{version})");
        let answer = std::env::var(format!("DEP_FFMPEG_FFMPEG_{version}"));
        if answer.is_ok_and(|value| value == "true") {
            println!("cargo::rustc-cfg=ffmpeg_{version}");
        }
    }
}
