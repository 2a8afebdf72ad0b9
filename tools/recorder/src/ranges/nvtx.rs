//! The tool's side of NVTX. Each copy of its headers in the process, and `libnvToolsExt`, loads the library that
//! `NVTX_INJECTION64_PATH` names, and lets it fill tables of functions. Those that are left out do nothing.

use super::text::Message;
use super::{Domain, new_range_id};
use crate::settings;
use libc::wchar_t;
use std::collections::BTreeMap;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::mem::offset_of;
use std::ptr;
use std::sync::Mutex;
use twox_hash::XxHash3_64;

// `NvtxExportTableID` and `NvtxCallbackModule`.
const CALLBACKS: u32 = 1;
const CORE: c_uint = 1;
const CORE2: c_uint = 5;

type Slot = *mut *const ();

/// `NvtxExportTableCallbacks`
#[repr(C)]
struct Callbacks {
    size: usize,
    module_table: extern "C" fn(module: c_uint, table: &mut *const Slot, size: &mut c_uint) -> c_int,
}

/// `nvtxEventAttributes_t`
#[repr(C)]
struct Attributes {
    version: u16,
    size: u16,
    category_color_and_payload_type: [u32; 5],
    payload: u64,
    message_type: c_int,
    message: *const c_void,
}

/// What the handle of a domain or of a registered string points at.
struct Registered {
    text: &'static [u8],
    /// The same text gives the same domain, in a forked child too.
    domain_id: u32,
}

type Handle = Option<&'static Registered>;

fn register(message: Message<'_>) -> &'static Registered {
    static KNOWN: Mutex<BTreeMap<&[u8], &Registered>> = Mutex::new(BTreeMap::new());
    let mut text = Vec::new();
    message.append_to(&mut text);
    // The table only saves memory, so nobody waits for it: in a forked child its lock may be held for good.
    let known = KNOWN.try_lock().ok();
    if let Some(registered) = known.as_ref().and_then(|known| known.get(&*text)) {
        return registered;
    }
    let domain_id = (XxHash3_64::oneshot(&text) as u32).max(Domain::FIRST_NAMED);
    let registered = &*Box::leak(Box::new(Registered { text: text.leak(), domain_id }));
    if let Some(mut known) = known {
        known.insert(registered.text, registered);
    }
    registered
}

fn domain(handle: Handle) -> Domain<'static> {
    handle.map_or(Domain::DEFAULT, |named| Domain { id: named.domain_id, name: named.text })
}

/// One of the three ways in which a call gives its text: the `A`, `W` and `Ex` forms.
trait Argument: Copy {
    /// # Safety
    /// It must be null, or valid as NVTX requires for as long as the result is used.
    unsafe fn message<'a>(self) -> Message<'a>;
}

type Narrow = *const c_char;
type Wide = *const wchar_t;
type Ex = *const Attributes;

impl Argument for Narrow {
    unsafe fn message<'a>(self) -> Message<'a> {
        // SAFETY: the caller guarantees it.
        unsafe { Message::narrow(self) }
    }
}

impl Argument for Wide {
    unsafe fn message<'a>(self) -> Message<'a> {
        // SAFETY: the caller guarantees it.
        unsafe { Message::wide(self) }
    }
}

impl Argument for Ex {
    unsafe fn message<'a>(self) -> Message<'a> {
        // SAFETY: the structure has as many bytes as it says, and its type says what the message is.
        unsafe {
            if self.is_null() || usize::from((*self).size) <= offset_of!(Attributes, message) {
                return Message::None;
            }
            let message = (*self).message;
            // `nvtxMessageType_t`
            match (*self).message_type {
                1 => Message::narrow(message.cast()),
                2 => Message::wide(message.cast()),
                3 => message.cast::<Registered>().as_ref().map_or(Message::None, |known| Message::Bytes(known.text)),
                _ => Message::None,
            }
        }
    }
}

unsafe extern "C" fn mark_in<A: Argument>(handle: Handle, text: A) {
    // SAFETY: NVTX requires it of the program.
    domain(handle).mark(unsafe { text.message() });
}

unsafe extern "C" fn push_in<A: Argument>(handle: Handle, text: A) -> c_int {
    // SAFETY: NVTX requires it of the program.
    domain(handle).push(unsafe { text.message() })
}

extern "C" fn pop_in(handle: Handle) -> c_int {
    domain(handle).pop()
}

unsafe extern "C" fn start_in<A: Argument>(handle: Handle, text: A) -> u64 {
    let id = new_range_id();
    // SAFETY: NVTX requires it of the program.
    domain(handle).start(id, unsafe { text.message() });
    id
}

extern "C" fn end_in(handle: Handle, id: u64) {
    domain(handle).end(id);
}

unsafe extern "C" fn register_in<A: Argument>(_: Handle, text: A) -> &'static Registered {
    // SAFETY: NVTX requires it of the program.
    register(unsafe { text.message() })
}

/// Defines the forms that take no domain.
macro_rules! in_default_domain {
    ($($name:ident = $general:ident -> $result:ty;)*) => {$(
        unsafe extern "C" fn $name<A: Argument>(text: A) -> $result {
            // SAFETY: the caller's promise is the one needed.
            unsafe { $general(None, text) }
        }
    )*};
}

in_default_domain! {
    mark = mark_in -> ();
    push = push_in -> c_int;
    start = start_in -> u64;
    create_domain = register_in -> &'static Registered;
}

extern "C" fn pop() -> c_int {
    pop_in(None)
}

extern "C" fn end(id: u64) {
    end_in(None, id);
}

/// Pairs each `NvtxCallbackIdCore` or `NvtxCallbackIdCore2` with its function.
macro_rules! functions {
    ($($id:literal => $function:expr),* $(,)?) => { &[$(($id, $function as *const ())),*] };
}

/// # Safety
/// `export_table` must be an NVTX client's `nvtxGetExportTable`.
#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtx2(export_table: extern "C" fn(u32) -> *const c_void) -> c_int {
    // SAFETY: that is the type of the table with this id.
    let callbacks = unsafe { export_table(CALLBACKS).cast::<Callbacks>().as_ref() };
    let Some(callbacks) = callbacks.filter(|_| settings::wants_recording()) else { return 0 };
    let fill = |module, functions: &[(c_uint, *const ())]| {
        let (mut table, mut size) = (ptr::null(), 0);
        if (callbacks.module_table)(module, &mut table, &mut size) == 0 || table.is_null() {
            return;
        }
        for &(id, function) in functions.iter().filter(|(id, _)| *id < size) {
            // SAFETY: the table has `size` entries, each null or the place for the function with that id.
            if let Some(slot) = unsafe { table.add(id as usize).read().as_mut() } {
                *slot = function;
            }
        }
    };
    fill(
        CORE,
        functions! {
            1 => mark::<Ex>, 2 => mark::<Narrow>, 3 => mark::<Wide>,
            4 => start::<Ex>, 5 => start::<Narrow>, 6 => start::<Wide>, 7 => end,
            8 => push::<Ex>, 9 => push::<Narrow>, 10 => push::<Wide>, 11 => pop,
        },
    );
    fill(
        CORE2,
        functions! {
            1 => mark_in::<Ex>, 2 => start_in::<Ex>, 3 => end_in, 4 => push_in::<Ex>, 5 => pop_in,
            10 => register_in::<Narrow>, 11 => register_in::<Wide>,
            12 => create_domain::<Narrow>, 13 => create_domain::<Wide>,
        },
    );
    1
}
