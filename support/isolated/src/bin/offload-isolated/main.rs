//! The helper process of an isolated device. The decoder is here and not in the library, which programs load.

mod decode;

fn main() -> std::process::ExitCode {
    // SAFETY: nothing has started a thread or opened a file.
    let error = unsafe { offload_isolated::serve(decode::instruction_at) };
    eprintln!("offload-isolated: error: {error}");
    std::process::ExitCode::FAILURE
}
