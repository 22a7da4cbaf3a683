fn main() -> std::io::Result<()> {
    bundlegen_build::Build::new("../scores.edl").host()
}
