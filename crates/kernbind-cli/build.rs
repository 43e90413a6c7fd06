//! Gives the main thread on Windows the stack that it has elsewhere, and not 1 MiB.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is =
        |key, value| std::env::var(format!("CARGO_CFG_TARGET_{key}")).is_ok_and(|own| own == value);
    if is("OS", "windows") {
        let flag = if is("ENV", "msvc") {
            "/STACK:"
        } else {
            "-Wl,--stack,"
        };
        println!("cargo::rustc-link-arg-bins={flag}{}", 8 << 20);
    }
}
