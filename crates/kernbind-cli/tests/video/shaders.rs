//! Shaders on video.

use crate::clips::{PATTERN, Studio, assert_close, devices, numbers};

const FILTERS: [[&str; 2]; 2] = [
    [
        "#origin top\n#bind layer src\n#bind layer &!dst\n@KERNEL { @dst = (@src + @src.bufferIndex((int2)(@ix, @iy / 2)).zyxw) / 2 + @Time / 8; }",
        "Texture2D src; RWTexture2D<float4> dst; float Time;
        [numthreads(8, 8, 1)] void main(int2 at : SV_DispatchThreadID) { dst[at] = (src[at] + src[at / int2(1, 2)].zyxw) / 2 + Time / 8; }",
    ],
    [
        "#bind layer &Y float\n@KERNEL { @Y = 1 - @Y; }",
        "RWTexture2D<float> Y; [numthreads(8, 8, 1)] void main(int2 at : SV_DispatchThreadID) { Y[at] = 1 - Y[at]; }",
    ],
];

#[test]
fn a_shader_between_kernels_does_what_a_kernel_does() {
    let studio = Studio::new();
    studio.write(
        "dim.cl",
        "#bind layer &picture\n@KERNEL { @picture.xyz *= 0.9f; }",
    );
    studio.ffmpeg(&format!("{PATTERN} -frames 11 -pix_fmt yuv420p in.mp4"));
    for device in devices().into_iter().filter(|id| !id.starts_with("vulkan")) {
        for [kernel, shader] in FILTERS {
            studio.write("f.cl", kernel);
            studio.write("f.hlsl", shader);
            let job = |filter: &str, output: &str| {
                format!("run dim.cl {filter} dim.cl -i in.mp4 --device {device} -o {output}")
            };
            let said = studio
                .attempt(&job("f.hlsl", "null --stats-json stats.json"))
                .stderr;
            let said = String::from_utf8_lossy(&said);
            if let Some((_, need)) = [("Slang compiler", "slang"), ("runs on Vulkan", "vulkan")]
                .into_iter()
                .find(|own| said.contains(own.0))
            {
                kernbind_testing::skip(need, said);
                break;
            }
            let stats: serde_json::Value =
                serde_json::from_slice(&std::fs::read(studio.path("stats.json")).unwrap()).unwrap();
            if device.starts_with("cuda") {
                assert_eq!(
                    [&stats["uploaded_bytes"], &stats["downloaded_bytes"]],
                    [0, 0]
                );
            }
            let [expected, found] = ["f.cl", "f.hlsl"].map(|filter| {
                studio.kernbind(&job(filter, "out.y4m"));
                numbers(&studio.raw("out.y4m", ""))
            });
            assert_close(&found, &expected, 1.0, &device);
        }
    }
}
