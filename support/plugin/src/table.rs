//! The C form of a plugin, which is all that passes between its library and the runtime.

use crate::events::{Construct, Device, Operation};
use crate::plugin::{Plugin, Times};
use crate::setup::Setup;
use std::ffi::{CStr, c_char, c_void};
use std::fmt;

/// `OFFLOAD_PLUGIN_VERSION`.
pub const VERSION: u32 = 1;

/// The name of a library's [`Table`].
pub const SYMBOL: &CStr = c"offload_plugin";

/// The name that a plugin's library defines if it [wants the times of releases](crate::time_releases).
pub const RELEASES_SYMBOL: &CStr = c"offload_plugin_times_releases";

/// Has this library's plugin, if it asks for times, get a completion for each release whose mode is async too.
#[macro_export]
macro_rules! time_releases {
    () => {
        const _: () = {
            #[unsafe(export_name = "offload_plugin_times_releases")]
            static TIMES_RELEASES: bool = true;
        };
    };
}

/// Makes this library a plugin. The argument is a type that implements [`Plugin`].
#[macro_export]
macro_rules! export {
    ($plugin:ty) => {
        const _: () = {
            #[unsafe(export_name = "offload_plugin")]
            static TABLE: $crate::Table = $crate::Table::of::<$plugin>();
        };
    };
}

/// What a plugin's `start` left for its other callbacks.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Context(*mut c_void);

impl Setup {
    /// The argument for the callbacks of the plugin that filled this in.
    #[inline]
    pub fn context(&self) -> Context {
        Context(self.context)
    }
}

/// `offload_plugin_t`. Each callback must be given the context that came from [`Table::start`] of the same table.
#[derive(Clone, Copy)]
#[non_exhaustive]
#[repr(C)]
#[expect(missing_docs, reason = "they are the methods of `Plugin`")]
pub struct Table {
    pub version: u32,
    start: Option<extern "C" fn(&mut Setup) -> bool>,
    pub finish: Option<unsafe extern "C" fn(Context)>,
    pub device_initialize: Option<unsafe extern "C" fn(Context, &'static Device)>,
    pub device_finalize: Option<unsafe extern "C" fn(Context, &'static Device)>,
    pub construct_begin: Option<unsafe extern "C" fn(Context, &Construct, &mut u64)>,
    pub construct_end: Option<unsafe extern "C" fn(Context, &Construct, u64)>,
    pub operation_begin: Option<unsafe extern "C" fn(Context, &Operation, &mut u64)>,
    pub operation_end: Option<unsafe extern "C" fn(Context, &Operation, u64, *const c_char)>,
    pub operation_complete: Option<unsafe extern "C" fn(Context, &Operation, u64, u64, u64)>,
}

/// Defines a C callback for each method, which first turns the context back into the plugin.
macro_rules! callbacks {
    ($($name:ident($($argument:ident: $type:ty),*) => ($($passed:expr),*);)*) => {$(
        unsafe extern "C" fn $name<P: Plugin>(context: Context, $($argument: $type),*) {
            // SAFETY: the context is the plugin that `start` leaked, and an error is null or a C string.
            unsafe { (*context.0.cast::<P>()).$name($($passed),*) }
        }
    )*};
}

callbacks! {
    finish() => ();
    device_initialize(device: &'static Device) => (device);
    device_finalize(device: &'static Device) => (device);
    construct_begin(construct: &Construct, token: &mut u64) => (construct, token);
    construct_end(construct: &Construct, token: u64) => (construct, token);
    operation_begin(operation: &Operation, token: &mut u64) => (operation, token);
    operation_end(operation: &Operation, token: u64, error: *const c_char) =>
        (operation, token, (!error.is_null()).then(|| CStr::from_ptr(error).to_string_lossy()).as_deref());
    operation_complete(operation: &Operation, token: u64, start: u64, end: u64) => (operation, token, Times { start, end });
}

extern "C" fn start<P: Plugin>(setup: &mut Setup) -> bool {
    // Rust's table has every callback, so the runtime cannot tell from it whether times are wanted.
    setup.wants_times = false;
    P::start(setup).map(|plugin| setup.context = Box::into_raw(Box::new(plugin)).cast()).is_some()
}

impl Table {
    /// The table whose callbacks are the methods of `P`.
    pub const fn of<P: Plugin>() -> Self {
        Self {
            version: VERSION,
            start: Some(start::<P>),
            finish: Some(finish::<P>),
            device_initialize: Some(device_initialize::<P>),
            device_finalize: Some(device_finalize::<P>),
            construct_begin: Some(construct_begin::<P>),
            construct_end: Some(construct_end::<P>),
            operation_begin: Some(operation_begin::<P>),
            operation_end: Some(operation_end::<P>),
            operation_complete: Some(operation_complete::<P>),
        }
    }

    /// Starts the plugin, and gives what it chose. `None` if it declines.
    pub fn start(&self) -> Option<Setup> {
        let mut setup = Setup::everything(VERSION);
        self.start.is_none_or(|start| start(&mut setup)).then_some(setup)
    }
}

/// A plugin's version, which this runtime cannot serve. Its message follows the plugin's name.
#[derive(Debug, PartialEq, Eq)]
pub struct VersionError(u32);

/// Checks the first word of a table. The size of the rest depends on it.
pub fn check_version(version: u32) -> Result<(), VersionError> {
    if (1..=VERSION).contains(&version) { Ok(()) } else { Err(VersionError(version)) }
}

impl fmt::Display for VersionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            0 => f.write_str("has no version; set offload_plugin.version to OFFLOAD_PLUGIN_VERSION"),
            newer => write!(
                f,
                "is for version {newer} of the plugin interface, and this runtime has version {VERSION}; \
                 use a newer runtime, or build the plugin with this one's offload-plugin.h"
            ),
        }
    }
}

impl std::error::Error for VersionError {}
