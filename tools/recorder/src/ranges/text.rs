//! The texts of ranges. A program may reuse a text's memory, so they are known by their contents.

use libc::wchar_t;
use offload_trace::{NameId, Writer};
use rustc_hash::FxHashMap;
use std::ffi::{CStr, c_char};

/// A longer name is cut here.
const MAX_BYTES: usize = 4096;

#[derive(Clone, Copy)]
pub(super) enum Message<'a> {
    None,
    Bytes(&'a [u8]),
    Wide(&'a [wchar_t]),
}

impl Message<'_> {
    /// # Safety
    /// `text` must be null or a C string that outlasts the result.
    pub(super) unsafe fn narrow(text: *const c_char) -> Self {
        // SAFETY: the caller guarantees it.
        if text.is_null() { Self::None } else { Self::Bytes(unsafe { CStr::from_ptr(text) }.to_bytes()) }
    }

    /// # Safety
    /// `text` must be null or a wide string that outlasts the result.
    pub(super) unsafe fn wide(text: *const wchar_t) -> Self {
        if text.is_null() {
            return Self::None;
        }
        // SAFETY: the caller guarantees it.
        Self::Wide(unsafe { std::slice::from_raw_parts(text, libc::wcslen(text)) })
    }

    pub(super) fn append_to(self, buffer: &mut Vec<u8>) {
        match self {
            Self::None => {}
            Self::Bytes(bytes) => buffer.extend_from_slice(&bytes[..bytes.len().min(MAX_BYTES)]),
            Self::Wide(codes) => {
                for &code in codes.iter().take(MAX_BYTES) {
                    let letter = char::from_u32(code as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
                    buffer.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
                }
            }
        }
    }
}

/// One thread's cache of the trace's numbers for them.
#[derive(Default)]
pub(crate) struct Names {
    known: FxHashMap<Box<[u8]>, NameId>,
    buffer: Vec<u8>,
}

impl Names {
    pub(super) fn id(&mut self, domain: &[u8], message: Message<'_>, writer: &Writer) -> NameId {
        if matches!(message, Message::None) {
            return NameId::NONE;
        }
        self.buffer.clear();
        if !domain.is_empty() {
            self.buffer.extend_from_slice(domain);
            self.buffer.push(b':');
        }
        message.append_to(&mut self.buffer);
        self.buffer.truncate(MAX_BYTES);
        if let Some(&name) = self.known.get(&*self.buffer) {
            return name;
        }
        // Fortran pads a string with blanks.
        let name = writer.name(String::from_utf8_lossy(&self.buffer).trim_end_matches(' '), "");
        self.known.insert(self.buffer.as_slice().into(), name);
        name
    }
}
