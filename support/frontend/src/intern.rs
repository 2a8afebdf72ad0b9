//! C strings that tools may keep.

use crate::sync::{Mutex, lock};
use std::collections::BTreeSet;
use std::ffi::{CStr, CString};

/// A C string that lasts as long as the process; the same text always gives the same one.
pub fn intern(text: &str) -> &'static CStr {
    static KNOWN: Mutex<BTreeSet<&'static CStr>> = Mutex::new(BTreeSet::new());
    let text = CString::new(text).unwrap_or_default();
    let mut known = lock(&KNOWN);
    known.get(&*text).copied().unwrap_or_else(|| {
        let kept: &'static CStr = Box::leak(text.into_boxed_c_str());
        known.insert(kept);
        kept
    })
}
