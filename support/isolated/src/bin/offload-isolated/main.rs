//! The helper process of an isolated device.

fn main() -> std::process::ExitCode {
    // SAFETY: the helper passes the registers of a fault.
    let decoder = |registers: &_, fault| unsafe { offload_isolated::decode::instruction_at(registers, fault) };
    // SAFETY: nothing has started a thread or opened a file.
    let error = unsafe { offload_isolated::serve(decoder) };
    eprintln!("offload-isolated: error: {error}");
    std::process::ExitCode::FAILURE
}
