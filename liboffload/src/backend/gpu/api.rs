//! Opens a vendor's driver, and calls its functions.

use super::exit;
use super::table::{self, CudaCopy3d, Handle, HipCopy3d, Numbers, Status, with_functions};
use crate::{DeviceKind, DriverError, Embedding, Error, OpenedDriver};
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::OnceLock;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vendor {
    Nvidia,
    Amd,
}

impl Vendor {
    pub(super) fn kind(self) -> DeviceKind {
        self.pick(DeviceKind::Cuda, DeviceKind::Hip)
    }

    /// The major and minor parts of a driver's version.
    pub(super) fn split_version(self, version: c_int) -> (c_int, c_int) {
        self.pick((version / 1000, version % 1000 / 10), (version / 10_000_000, version / 100_000 % 100))
    }

    pub(super) fn numbers(self) -> &'static Numbers {
        self.pick(&table::CUDA, &table::HIP)
    }

    fn libraries(self) -> &'static [&'static str] {
        self.pick(&["libcuda.so.1"], &["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"])
    }

    /// A function of each library that the driver consists of.
    fn landmarks(self) -> &'static [&'static str] {
        self.pick(&["cuInit"], &["hipInit", "hsa_init"])
    }

    fn pick<T>(self, nvidia: T, amd: T) -> T {
        match self {
            Self::Nvidia => nvidia,
            Self::Amd => amd,
        }
    }
}

/// A call that did not succeed.
#[derive(Clone, Copy)]
pub(super) struct CallError {
    function: &'static str,
    pub(super) status: Status,
}

#[derive(PartialEq, Eq)]
enum Need {
    Required,
    Optional,
}

macro_rules! define_api {
    ($($need:ident $name:ident: $cuda:tt $hip:tt ($($parameter:ident: $type:ty),*);)*) => {
        struct Functions {
            $($name: Option<unsafe extern "C" fn($($type),*) -> Status>,)*
        }

        impl Functions {
            /// Fails with the symbol that is missing.
            fn find(library: &Library, vendor: Vendor) -> Result<Self, &'static str> {
                Ok(Self {$($name: match vendor.pick(stringify!($cuda), stringify!($hip)) {
                    "_" => None,
                    // SAFETY: the table has the type that the vendor's header gives the symbol.
                    symbol => match unsafe { library.get(symbol.as_bytes()) } {
                        Ok(function) => Some(*function),
                        Err(_) if Need::$need == Need::Optional => None,
                        Err(_) => return Err(symbol),
                    },
                },)*})
            }
        }

        /// Each is as safe as the driver's function. One that the driver lacks is refused as not supported.
        #[expect(clippy::too_many_arguments, reason = "they are the driver's")]
        impl Api {$(
            #[inline]
            pub(super) unsafe fn $name(&self, $($parameter: $type),*) -> Result<(), CallError> {
                let _postponed = host_process::cancel::postpone();
                // SAFETY: the caller vouches for the arguments.
                match self.functions.$name.map_or(Status::NOT_SUPPORTED, |call| unsafe { call($($parameter),*) }) {
                    Status::SUCCESS => Ok(()),
                    status => Err(self.failed(self.vendor.pick(stringify!($cuda), stringify!($hip)), status)),
                }
            }
        )*}
    };
}
with_functions!(define_api);

/// An open driver. It is never closed, since drivers leave threads and exit handlers behind.
pub(super) struct Api {
    pub(super) vendor: Vendor,
    functions: Functions,
    /// `hipPeekAtLastError` and `hipGetLastError`, which are not in the table since their results are not their own.
    last_error: Option<[extern "C" fn() -> Status; 2]>,
    library: Library,
}

impl Api {
    pub(super) fn open(vendor: Vendor) -> Result<&'static Self, Error> {
        static OPEN: [OnceLock<Api>; 2] = [const { OnceLock::new() }; 2];
        let slot = &OPEN[vendor as usize];
        // Load outside `get_or_init`: it takes the dynamic loader's lock, whose holder could be waiting here.
        slot.get().map_or_else(|| Self::load(vendor).map(|api| slot.get_or_init(|| api)), Ok)
    }

    fn load(vendor: Vendor) -> Result<Self, Error> {
        let (kind, names) = (vendor.kind(), vendor.libraries());
        // SAFETY: a driver's constructors are sound to run.
        let open = |name: &str, flags| unsafe { Library::open(Some(name), RTLD_NOW | RTLD_LOCAL | flags) };
        // If the program has one version already, another would not know its memory.
        let loaded = names.iter().find_map(|name| open(name, libc::RTLD_NOLOAD).ok());
        let (was_loaded, mut reasons) = (loaded.is_some(), Vec::new());
        let found =
            loaded.or_else(|| names.iter().find_map(|name| open(name, 0).map_err(|why| reasons.push(why)).ok()));
        let Some(library) = found else {
            // A library that is there but cannot be loaded is of more interest than those that are not.
            let reasons: Vec<_> = reasons.iter().map(ToString::to_string).collect();
            let telling =
                reasons.iter().zip(names).find(|(reason, name)| !reason.starts_with(&format!("{name}: cannot")));
            let reason = telling.map_or_else(|| format!("no {} is found", names.join(" or ")), |(why, _)| why.clone());
            return Err(Error::NoDriver { kind, reason });
        };
        let functions = Functions::find(&library, vendor).map_err(|symbol| Error::OldDriver { kind, symbol })?;
        // SAFETY: that is the type of both.
        let find = |symbol: &[u8]| unsafe { library.get(symbol) }.ok().map(|function| *function);
        let last_error = find(b"hipPeekAtLastError").zip(find(b"hipGetLastError")).map(Into::into);
        let api = Self { vendor, functions, last_error, library };
        if !was_loaded {
            exit::watch(vendor);
        }
        if let Some(on_open) = Embedding::current().on_driver_open {
            // SAFETY: only the address is used.
            let address = |symbol: &&str| unsafe { api.library.get::<*const ()>(symbol.as_bytes()) }.ok();
            let libraries = vendor.landmarks().iter().filter_map(address).map(|symbol| symbol.addr()).collect();
            on_open(&OpenedDriver { kind, libraries });
        }
        Ok(api)
    }

    /// HIP keeps a failure for the thread, where the program would take it for one of its own.
    #[cold]
    fn failed(&self, function: &'static str, status: Status) -> CallError {
        if let Some([peek, take]) = self.last_error
            && peek() == status
        {
            take();
        }
        CallError { function, status }
    }

    pub(super) fn has_peer_copies(&self) -> bool {
        self.functions.copy_between_contexts.is_some() || self.functions.copy_between_devices.is_some()
    }

    /// Puts an error in the driver's own words.
    #[cold]
    pub(super) fn explain(&self, CallError { function, status }: CallError) -> Box<DriverError> {
        // SAFETY: each gives null or a constant C string, for any code.
        let [name, text] = unsafe {
            // HIP's two are not in the table, since they return the string.
            let from_hip = |symbol: &[u8]| {
                let describe = self.library.get::<unsafe extern "C" fn(Status) -> *const c_char>(symbol);
                describe.map_or(std::ptr::null(), |describe| describe(status))
            };
            let mut strings = [std::ptr::null(); 2];
            match self.vendor {
                Vendor::Nvidia => {
                    _ = (self.error_name(status, &raw mut strings[0]), self.error_text(status, &raw mut strings[1]))
                }
                Vendor::Amd => strings = [from_hip(b"hipGetErrorName"), from_hip(b"hipGetErrorString")],
            }
            strings.map(|string| (!string.is_null()).then(|| CStr::from_ptr(string).to_string_lossy().into_owned()))
        };
        let name = name.unwrap_or_else(|| format!("error {}", status.0));
        Box::new(DriverError { function, code: status.0, text: text.filter(|text| *text != name), name, fault: None })
    }
}

/// Gives what `call` writes through the pointer.
#[inline]
pub(super) fn output<T: Default>(call: impl FnOnce(*mut T) -> Result<(), CallError>) -> Result<T, CallError> {
    let mut value = T::default();
    call(&raw mut value).map(|()| value)
}
