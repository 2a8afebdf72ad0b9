//! The program's own handlers, which get each call first.
//!
//! A handler is C++ that was compiled with LLVM's `rpc.h`, and works on that header's port. Only LLVM 23 has a way to
//! register one, so the port is laid out as there, whichever client the image has.

use crate::client::{Layout, Side};
use crate::error::{Error, Result};
use crate::port::{Port, State};
use frontend::loader;
use frontend::sync::{Mutex, lock};
use std::ffi::c_void;

/// It gets an `rpc::Server::Port` and the number of lanes in a warp, and gives an `rpc::RPCStatus`.
pub type Callback = unsafe extern "C" fn(port: *mut c_void, lanes: u32) -> u32;

const SUCCESS: u32 = 0;
const UNHANDLED_OPCODE: u32 = 0x1001;

static CALLBACKS: Mutex<Vec<Callback>> = Mutex::new(Vec::new());

/// Offers every later call to `callback`, after those that were registered before it. A second time does nothing.
///
/// # Safety
/// It must be sound to call with any port.
pub unsafe fn register_callback(callback: Callback) {
    // There is no way to take it back, so its library must stay loaded.
    if let Some(object) = loader::object_at(callback as usize).filter(|object| !object.is_executable()) {
        loader::Scope::loaded(object.name());
    }
    let mut callbacks = lock(&CALLBACKS);
    if !callbacks.iter().any(|&known| std::ptr::fn_addr_eq(known, callback)) {
        callbacks.push(callback);
    }
}

#[repr(C)]
struct ForeignPort {
    process: *mut usize,
    /// Of the server's own threads, of which there is one.
    lane_mask: u64,
    lanes: u32,
    index: u32,
    server_mailbox: u32,
    has_received: bool,
    owns_packets: bool,
}

/// Gives whether a callback has served the call. It waits for the client by itself, so no other call goes on meanwhile.
pub(crate) fn offer(port: &mut Port) -> Result<bool> {
    let callbacks = lock(&CALLBACKS).clone();
    if callbacks.is_empty() {
        return Ok(false);
    }
    let (mut process, lanes) = (Layout::Llvm23.encode(&port.ports, Side::Server), port.ports.shape().lanes as u32);
    let mut foreign = ForeignPort {
        process: process.as_mut_ptr(),
        lane_mask: 1,
        lanes,
        index: port.index as u32,
        server_mailbox: port.ports.server_mailbox(port.index),
        has_received: false,
        owns_packets: true,
    };
    // SAFETY: whoever registered it vouched for it, and the port is on the server's side.
    let mut statuses = callbacks.iter().map(|callback| unsafe { callback((&raw mut foreign).cast(), lanes) });
    match statuses.find(|&status| status != UNHANDLED_OPCODE) {
        None => Ok(false),
        Some(SUCCESS) => {
            port.state = if foreign.owns_packets { State::Received } else { State::HandedBack };
            Ok(true)
        }
        Some(status) => Err(Error::Callback { opcode: port.opcode, status }),
    }
}
