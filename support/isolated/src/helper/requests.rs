//! Carries out the program's requests. Each slot has a thread that does this.

use super::traps;
use crate::protocol::dependencies::{self, Dependency};
use crate::protocol::{ArgumentForm, HelperFunction, Message, PAYLOAD_BYTES, Slot};
use host_process::shared_object::{KeepOpen, LoadError, SharedObject};
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::ptr::{self, with_exposed_provenance_mut as at};

/// Device memory is mapped a second time at `alias_offset` from its address, where it is never protected.
pub(super) fn serve_slot(slot: &'static Slot, alias_offset: usize) {
    let mut arguments = Vec::new();
    loop {
        slot.to_helper.wait_forever();
        // SAFETY: the turn is ours until we answer, and the program vouches for what it asks.
        unsafe {
            let answer = |message, payload: &[u8]| slot.send(&slot.to_program, message, payload);
            // After the image's code has run, so that its output comes before the program's next.
            let flush_and_answer = |message, payload: &[u8]| {
                libc::fflush(ptr::null_mut());
                answer(message, payload);
            };
            let mut launch = |form: ArgumentForm, function, bytes, mode| {
                arguments.clear();
                arguments.extend(slot.payload(bytes).as_chunks().0.iter().copied().map(usize::from_ne_bytes));
                // As on a CPU device, so that both give the same numbers.
                let float_mode = *slot.float_mode.get();
                traps::run_kernel(slot, mode, || float_mode.apply_to(|| form.call(function, &arguments)));
                flush_and_answer(Message::Done, &[]);
            };
            match slot.message() {
                Message::Launch { function, bytes, mode } => launch(ArgumentForm::Separate, function, bytes, mode),
                Message::LaunchWithArray { function, bytes, mode } => {
                    launch(ArgumentForm::Array, function, bytes, mode)
                }
                Message::Locate { bytes } => {
                    let locate = |dependency: Dependency| Some(load_library(&dependency)? + dependency.offset);
                    match dependencies::decode(slot.payload(bytes)).pop().and_then(locate) {
                        Some(function) => answer(Message::Located { function }, &[]),
                        None => answer(Message::Failed { bytes: 0 }, &[]),
                    }
                }
                Message::Call { function, bytes } => {
                    let words =
                        Vec::from_iter(slot.payload(bytes).as_chunks().0.iter().copied().map(usize::from_ne_bytes));
                    let function = std::mem::transmute::<usize, HelperFunction>(function);
                    answer(Message::Returned(function(words.as_ptr(), words.len())), &[]);
                }
                Message::Share { start, end } => answer(traps::share_variable(start..end), &[]),
                Message::Read { from, bytes } => {
                    answer(Message::Done, std::slice::from_raw_parts(at(traps::unwatched(from, bytes)), bytes));
                }
                Message::Write { to, bytes } => {
                    ptr::copy(slot.payload(bytes).as_ptr(), at(traps::unwatched(to, bytes)), bytes);
                    answer(Message::Done, &[]);
                }
                Message::Load { image, image_bytes, bytes } => {
                    let image = std::slice::from_raw_parts(at(image.wrapping_add(alias_offset)), image_bytes);
                    let (message, text) = load(image, &dependencies::decode(slot.payload(bytes)));
                    flush_and_answer(message, &text);
                }
                Message::Unload { handle } => {
                    let object = Box::<SharedObject>::from_raw(at(handle));
                    traps::unload(object.base(), || drop(object));
                    flush_and_answer(Message::Done, &[]);
                }
                _ => unreachable!("the program starts with no other message"),
            }
        }
    }
}

/// Gives the answer and its payload.
///
/// # Safety
/// The image and its dependencies must be sound to load.
unsafe fn load(image: &[u8], dependencies: &[Dependency]) -> (Message, Vec<u8>) {
    let mut imports = Vec::new();
    for dependency in dependencies {
        // One that cannot be loaded, such as the program itself, shows as an undefined symbol of the image.
        // SAFETY: the caller vouches for the library.
        if let Some(base) = unsafe { load_library(dependency) }
            && !dependency.import.is_empty()
        {
            imports.push((dependency.import.as_bytes(), base + dependency.offset));
        }
    }
    let resolve = |name: &[u8]| imports.iter().find(|(import, _)| *import == name).map(|&(_, address)| address);
    // SAFETY: the caller vouches for the image and the imports.
    match unsafe { SharedObject::load(image, resolve, KeepOpen::Always) } {
        Ok(object) => {
            let base = object.base();
            let path = dependencies::library_of(base).unwrap_or_default().0.into_os_string().into_encoded_bytes();
            let handle = Box::into_raw(Box::new(object)).expose_provenance();
            (Message::Loaded { handle, base, bytes: path.len() }, path)
        }
        Err(LoadError::Damaged(reason) | LoadError::Refused(reason)) => {
            let text: Vec<u8> = reason.bytes().take(PAYLOAD_BYTES).collect();
            (Message::Failed { bytes: text.len() }, text)
        }
    }
}

/// Gives its load address.
///
/// # Safety
/// The library's constructors must be sound to run.
unsafe fn load_library(dependency: &Dependency) -> Option<usize> {
    let path = CString::new(dependency.library.as_os_str().as_bytes()).ok()?;
    // SAFETY: the caller vouches for the library. A handle points at a `link_map`, which starts with the load address.
    unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL).cast::<usize>().as_ref().copied() }
}
