//! The part of the OTF2 library, version 3, that writes an archive. It is opened only when it is needed.

use crate::{Error, Result};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicI32, Ordering};

/// Debian's name, and the library's own.
const NAMES: [&str; 2] = ["libopen-trace-format2.so.10", "libotf2.so.10"];

/// An archive, a writer or an attribute list.
pub(super) type Handle = *mut c_void;
/// The number of a definition.
pub(super) type Ref = u32;

pub(super) const UNDEFINED: Ref = Ref::MAX;
pub(super) const UINT64: u8 = 4;

/// `OTF2_FlushCallbacks`.
#[repr(C)]
pub(super) struct FlushCallbacks {
    pub(super) before: extern "C" fn() -> u8,
    pub(super) after: usize,
}

/// `OTF2_ErrorCallback`, without the message that follows the status.
type ErrorCallback = extern "C" fn(usize, usize, u64, usize, c_int) -> c_int;

/// The library reports some failed writes only to its error callback, and then returns success.
static FIRST_ERROR: AtomicI32 = AtomicI32::new(0);

/// Warnings are negative.
extern "C" fn note_error(_: usize, _: usize, _: u64, _: usize, status: c_int) -> c_int {
    _ = FIRST_ERROR.compare_exchange(0, status.max(0), Ordering::Relaxed, Ordering::Relaxed);
    status
}

macro_rules! functions {
    ($($field:ident = $name:literal: ($($argument:ty),*) -> $result:ty;)*) => {
        pub(super) struct Library {
            $(pub(super) $field: unsafe extern "C" fn($($argument),*) -> $result,)*
            _handle: libloading::Library,
        }

        impl Library {
            fn bind(handle: libloading::Library) -> std::result::Result<Self, libloading::Error> {
                // SAFETY: these are the types in the library's headers, and the handle is kept beside the functions.
                unsafe { Ok(Self { $($field: *handle.get(concat!("OTF2_", $name).as_bytes())?,)* _handle: handle }) }
            }
        }
    };
}

functions! {
    open = "Archive_Open": (*const c_char, *const c_char, u8, u64, u64, u8, u8) -> Handle;
    close = "Archive_Close": (Handle) -> c_int;
    set_flush_callbacks = "Archive_SetFlushCallbacks": (Handle, &'static FlushCallbacks, usize) -> c_int;
    set_serial = "Archive_SetSerialCollectiveCallbacks": (Handle) -> c_int;
    set_creator = "Archive_SetCreator": (Handle, *const c_char) -> c_int;
    open_event_files = "Archive_OpenEvtFiles": (Handle) -> c_int;
    close_event_files = "Archive_CloseEvtFiles": (Handle) -> c_int;
    open_definition_files = "Archive_OpenDefFiles": (Handle) -> c_int;
    close_definition_files = "Archive_CloseDefFiles": (Handle) -> c_int;
    event_writer = "Archive_GetEvtWriter": (Handle, u64) -> Handle;
    close_event_writer = "Archive_CloseEvtWriter": (Handle, Handle) -> c_int;
    local_writer = "Archive_GetDefWriter": (Handle, u64) -> Handle;
    close_local_writer = "Archive_CloseDefWriter": (Handle, Handle) -> c_int;
    global_writer = "Archive_GetGlobalDefWriter": (Handle) -> Handle;
    new_attributes = "AttributeList_New": () -> Handle;
    delete_attributes = "AttributeList_Delete": (Handle) -> c_int;
    add_attribute = "AttributeList_AddUint64": (Handle, Ref, u64) -> c_int;
    enter = "EvtWriter_Enter": (Handle, Handle, u64, Ref) -> c_int;
    leave = "EvtWriter_Leave": (Handle, Handle, u64, Ref) -> c_int;
    metric = "EvtWriter_Metric": (Handle, Handle, u64, Ref, u8, &u8, &u64) -> c_int;
    count_events = "EvtWriter_GetNumberOfEvents": (Handle, &mut u64) -> c_int;
    clock = "GlobalDefWriter_WriteClockProperties": (Handle, u64, u64, u64, u64) -> c_int;
    string = "GlobalDefWriter_WriteString": (Handle, Ref, *const c_char) -> c_int;
    region = "GlobalDefWriter_WriteRegion": (Handle, Ref, Ref, Ref, Ref, u8, u8, u32, Ref, u32, u32) -> c_int;
    node = "GlobalDefWriter_WriteSystemTreeNode": (Handle, Ref, Ref, Ref, Ref) -> c_int;
    group = "GlobalDefWriter_WriteLocationGroup": (Handle, Ref, Ref, u8, Ref, Ref) -> c_int;
    location = "GlobalDefWriter_WriteLocation": (Handle, u64, Ref, u8, u64, Ref) -> c_int;
    attribute = "GlobalDefWriter_WriteAttribute": (Handle, Ref, Ref, Ref, u8) -> c_int;
    metric_member = "GlobalDefWriter_WriteMetricMember": (Handle, Ref, Ref, Ref, u8, u8, u8, u8, i64, Ref) -> c_int;
    metric_class = "GlobalDefWriter_WriteMetricClass": (Handle, Ref, u8, &Ref, u8, u8) -> c_int;
    on_error = "Error_RegisterCallback": (ErrorCallback, usize) -> usize;
    describe = "Error_GetDescription": (c_int) -> *const c_char;
}

impl Library {
    pub(super) fn load() -> Result<Self> {
        // SAFETY: the library's constructors do nothing of note.
        let open = |name| unsafe { libloading::Library::new(name) };
        let handle = open(NAMES[0]).or_else(|first| open(NAMES[1]).map_err(|_| first));
        let library = handle.and_then(Self::bind).map_err(|error| Error::NoOtf2(error.to_string()))?;
        FIRST_ERROR.store(0, Ordering::Relaxed);
        // SAFETY: the callback has that type.
        unsafe { (library.on_error)(note_error, 0) };
        Ok(library)
    }

    pub(super) fn check(&self, status: c_int) -> Result<()> {
        let status = Some(FIRST_ERROR.load(Ordering::Relaxed)).filter(|&first| first != 0).unwrap_or(status);
        // SAFETY: it gives a constant string for any status.
        let describe = || unsafe { CStr::from_ptr((self.describe)(status)) }.to_string_lossy().into_owned();
        if status == 0 { Ok(()) } else { Err(Error::Otf2(describe())) }
    }
}
