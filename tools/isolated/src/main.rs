//! The helper process of an isolated device. The core has all of it but the decoder, which programs need not load.

mod decode;

fn main() -> std::process::ExitCode {
    // SAFETY: nothing has started a thread or opened a file.
    let error = unsafe { liboffload::isolated::serve(decode::instruction_at) };
    eprintln!("offload-isolated: error: {error}");
    std::process::ExitCode::FAILURE
}
