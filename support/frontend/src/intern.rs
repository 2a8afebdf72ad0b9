//! C strings that tools may keep.

use crate::sync::{Mutex, lock};
use std::collections::BTreeMap;
use std::ffi::{CStr, CString};

/// A C string that lasts as long as the process; the same text always gives the same one. Only a new text allocates.
pub fn intern(text: &str) -> &'static CStr {
    static KNOWN: Mutex<BTreeMap<&'static [u8], &'static CStr>> = Mutex::new(BTreeMap::new());
    let text = if text.contains('\0') { "" } else { text };
    let mut known = lock(&KNOWN);
    known.get(text.as_bytes()).copied().unwrap_or_else(|| {
        let kept: &'static CStr = Box::leak(CString::new(text).unwrap_or_default().into_boxed_c_str());
        known.insert(kept.to_bytes(), kept);
        kept
    })
}
