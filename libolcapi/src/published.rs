//! Errors as the program gets them. It never frees one and may keep it for good, so none is ever dropped.
//!
//! Equal errors are one, but messages hold addresses, so there is no end to different ones. Memory stays bounded since
//! each code has a budget. Once much of that is spent, new messages lose their addresses, and then all their details.

use crate::error::{Code, Error};
use frontend::lock;
use frontend::sync::Mutex;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};

/// A code's messages are exact until they take this much,
const EXACT_BYTES: usize = 64 << 10;
/// and have no addresses until they take this much.
const DETAILED_BYTES: usize = 256 << 10;
const NO_DETAILS: &str = "no details are kept, since there have been too many different errors with this code";

/// `ol_error_struct_t`.
#[repr(C)]
pub(crate) struct Published {
    code: Code,
    details: *const c_char,
}

// SAFETY: the text is leaked, and never changes.
unsafe impl Sync for Published {}

/// `ol_result_t`.
pub(crate) type Outcome = Option<&'static Published>;

pub(crate) fn publish(error: Error) -> &'static Published {
    static BY_CODE: Mutex<BTreeMap<Code, Messages>> = Mutex::new(BTreeMap::new());
    lock(&BY_CODE).entry(error.code).or_default().publish(&error)
}

/// The errors of one code.
#[derive(Default)]
struct Messages {
    known: BTreeMap<&'static CStr, &'static Published>,
    bytes: usize,
}

impl Messages {
    fn publish(&mut self, Error { code, details }: &Error) -> &'static Published {
        self.find_or_add(*code, details, EXACT_BYTES)
            .or_else(|| self.find_or_add(*code, &without_addresses(details), DETAILED_BYTES))
            .or_else(|| self.find_or_add(*code, NO_DETAILS, usize::MAX))
            .expect("the last one has no budget")
    }

    /// `None` if the text is new, and `budget` is spent.
    fn find_or_add(&mut self, code: Code, text: &str, budget: usize) -> Option<&'static Published> {
        let text = CString::new(text).unwrap_or_default();
        if let Some(&known) = self.known.get(&*text) {
            return Some(known);
        }
        if self.bytes >= budget {
            return None;
        }
        self.bytes += text.count_bytes();
        let text: &CStr = Box::leak(text.into_boxed_c_str());
        let published = Box::leak(Box::new(Published { code, details: text.as_ptr() }));
        Some(self.known.entry(text).or_insert(published))
    }
}

fn without_addresses(text: &str) -> String {
    let mut parts = text.split("0x");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |done, part| done + "0x?" + part.trim_start_matches(|digit: char| digit.is_ascii_hexdigit()))
}
