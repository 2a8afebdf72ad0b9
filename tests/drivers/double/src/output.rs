//! What kernels print. As on NVIDIA's driver, it reaches the standard output only at certain calls, and not at exit.

use crate::objects::Handle;
use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};

/// By context.
static BUFFERS: Mutex<BTreeMap<Handle, Buffer>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Buffer {
    texts: VecDeque<Vec<u8>>,
    bytes: usize,
}

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// The buffer is circular: above `capacity`, its oldest texts are lost.
pub(crate) fn add(context: Handle, capacity: usize, text: &[u8]) {
    let mut buffers = BUFFERS.lock();
    let buffer = buffers.entry(context).or_default();
    buffer.texts.push_back(text.to_vec());
    buffer.bytes += text.len();
    while buffer.bytes > capacity {
        buffer.bytes -= buffer.texts.pop_front().expect("the bytes are those of the texts").len();
    }
}

/// The calls that CUDA's programming guide lists. Host functions are preceded by a flush too.
pub(crate) fn is_flushed_by(call: &str) -> bool {
    const STARTS: [&str; 5] =
        ["cuLaunchKernel", "cuModuleLoad", "cuModuleUnload", "cuCtxDestroy", "cuDevicePrimaryCtxRelease"];
    let is_blocking_copy = call.starts_with("cuMemcpy") && !call.contains("Async");
    call.ends_with("Synchronize") || is_blocking_copy || STARTS.iter().any(|start| call.starts_with(start))
}

pub(crate) fn flush() {
    // The lock is kept, so that no other thread's wait returns before its kernel's text is out.
    let mut buffers = BUFFERS.lock();
    for text in std::mem::take(&mut *buffers).into_values().flat_map(|buffer| buffer.texts) {
        // SAFETY: the pointer and length are those of the text, and the stream is the C library's.
        unsafe {
            libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
            libc::fflush(stdout);
        }
    }
}
