//! Generates the gRPC service from the project's own schema, without protoc.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const SCHEMAS: &str = "../../../proto";
    println!("cargo::rerun-if-changed={SCHEMAS}");
    let files = protox::compile(["openshell/middleware/v1/middleware.proto"], [SCHEMAS])?;
    tonic_prost_build::configure()
        .build_client(false)
        .generate_default_stubs(true)
        .bytes(".")
        .include_file("wire.rs")
        .compile_fds(files)?;
    Ok(())
}
