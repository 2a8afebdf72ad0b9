//! What `cargo xtask fuzz` runs on each input. In that build, the reader does not compare checksums.

use offload_analysis::verify::Verdict;
use offload_analysis::{Run, chrome, html};
use offload_trace::Trace;
use std::io::sink;

/// A process that says only that it was recorded for advice.
const PROCESS: [u8; 10] = [1, 8, 0, 0, 0, 0, 0, 0, 0, 1];

fn chunk(kind: u32, stream: u32, payload: &[u8]) -> Vec<u8> {
    let header = [kind, payload.len() as u32, stream, 0, 0, payload.len() as u32, 0, 0].map(u32::to_le_bytes);
    [header.as_flattened(), payload].concat()
}

fn file(chunks: &[u8]) -> Vec<u8> {
    let chunks = [&chunk(1, 0, &PROCESS), chunks].concat();
    let words = [1 | 1 << 32, 64 + chunks.len() as u64, 0, 1f64.to_bits(), 0, 0, 0].map(u64::to_le_bytes);
    [b"\x89OFLTRC\n", words.as_flattened(), &chunks].concat()
}

/// The first byte says how much of a file is put around the rest, so that most inputs get beyond the headers.
fn dress(input: &[u8]) -> Vec<u8> {
    match input {
        [] => Vec::new(),
        [0, whole @ ..] => whole.to_vec(),
        [1, chunks @ ..] => file(chunks),
        [_, records @ ..] => {
            let parts = records.splitn(3, |&byte| byte == 0xfe).zip([2, 3, 1]).zip(0..);
            file(&Vec::from_iter(parts.flat_map(|((payload, kind), stream)| chunk(kind, stream, payload))))
        }
    }
}

/// # Safety
/// `data` must be readable for `len` bytes.
#[unsafe(export_name = "LLVMFuzzerTestOneInput")]
pub unsafe extern "C" fn try_input(data: *const u8, len: usize) -> i32 {
    // SAFETY: the caller vouches for it.
    if let Ok(trace) = Trace::from_bytes(dress(unsafe { std::slice::from_raw_parts(data, len) })) {
        let run = Run::new(vec![("input".into(), trace)]);
        _ = html::write(&run, sink()).map(|report| (report.text(10), report.json()));
        _ = chrome::write(&run, sink());
        _ = Verdict::of(&run).map(|verdict| verdict.text());
    }
    0
}
