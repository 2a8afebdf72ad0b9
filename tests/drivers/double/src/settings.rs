//! Which driver this is, from the name of the library's folder, and what the test asks of it, from the environment.

use crate::status::{Code, ILLEGAL_ADDRESS, Vendor, die};
use std::collections::HashMap;
use std::ffi::{CStr, OsStr};
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::LazyLock;
use std::{env, mem};

pub(crate) static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::read);

/// When an asynchronous copy touches pageable host memory. The documents allow both.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pageable {
    /// When the stream gets to it.
    Deferred,
    /// Before the call returns, as today's drivers do.
    Staged,
}

/// What `cuMemFree` does about queued work. The documents allow both.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Frees {
    Immediate,
    /// It waits for all of it, which libgomp relies on.
    Waiting,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rules {
    /// A broken rule ends the process.
    Fatal,
    /// The call returns an error code.
    Errors,
}

/// Whether a call that names a stream or a device address must also have the right context.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Contexts {
    Checked,
    /// The stream or the address decides, which LLVM relies on.
    Inferred,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kernels {
    Executed,
    /// Launches are checked and logged, and have no effect.
    Skipped,
}

/// `NAME:N[+][:CODE]`: the N-th occurrence of something fails, and with `+` all later ones do.
pub(crate) struct Injection {
    pub(crate) name: String,
    pub(crate) occurrences: std::ops::RangeInclusive<u64>,
    pub(crate) code: Code,
}

pub(crate) struct Settings {
    pub(crate) vendor: Vendor,
    /// Major and minor.
    pub(crate) version: (u32, u32),
    /// The architecture of each device.
    pub(crate) devices: Vec<String>,
    pub(crate) memory: usize,
    pub(crate) has_peers: bool,
    /// How many hardware queues a context's streams share, if not one each.
    pub(crate) queues: Option<NonZeroUsize>,
    /// Values of device attributes, by the vendor's numbers.
    pub(crate) attributes: HashMap<i32, i32>,
    pub(crate) pageable: Pageable,
    pub(crate) frees: Frees,
    pub(crate) rules: Rules,
    pub(crate) contexts: Contexts,
    pub(crate) failing_calls: Vec<Injection>,
    pub(crate) faulting_kernels: Vec<Injection>,
    pub(crate) log: Option<PathBuf>,
    pub(crate) kernels: Kernels,
    /// Chooses the order in which the interpreter runs blocks and threads.
    pub(crate) seed: u64,
    /// How many instructions the interpreter may run in the whole process.
    pub(crate) budget: Option<u64>,
    pub(crate) twins: Vec<PathBuf>,
}

impl Settings {
    fn read() -> Self {
        let (vendor, version) = release();
        let (devices, usual) = if vendor == Vendor::Cuda { ("DOUBLE_CUDA", "sm_90") } else { ("DOUBLE_HIP", "gfx90a") };
        let attribute = |pair: String| pair.split_once('=').map(|(key, value)| (number(key), number(value)));
        Self {
            vendor,
            version,
            devices: if env::var_os(devices).is_some() { list(devices).collect() } else { vec![usual.to_owned()] },
            memory: env::var("DOUBLE_MEMORY").map_or(16 << 30, |bytes| number(&bytes)),
            queues: env::var("DOUBLE_QUEUES").ok().map(|count| number(&count)),
            has_peers: choice("DOUBLE_PEERS", [("all", true), ("none", false)]),
            attributes: list("DOUBLE_ATTRIBUTES")
                .map(|pair| attribute(pair).unwrap_or_else(|| die("DOUBLE_ATTRIBUTES takes NUMBER=VALUE,...")))
                .collect(),
            pageable: choice("DOUBLE_PAGEABLE", [("deferred", Pageable::Deferred), ("staged", Pageable::Staged)]),
            frees: choice("DOUBLE_FREES", [("immediate", Frees::Immediate), ("waiting", Frees::Waiting)]),
            rules: choice("DOUBLE_RULES", [("fatal", Rules::Fatal), ("errors", Rules::Errors)]),
            contexts: choice("DOUBLE_CONTEXTS", [("checked", Contexts::Checked), ("inferred", Contexts::Inferred)]),
            failing_calls: injections("DOUBLE_FAIL", crate::status::UNKNOWN),
            faulting_kernels: injections("DOUBLE_FAULT", ILLEGAL_ADDRESS),
            log: env::var_os("DOUBLE_LOG").map(PathBuf::from),
            kernels: kernels(),
            seed: env::var("DOUBLE_SEED").map_or(1, |seed| number(&seed)),
            budget: env::var("DOUBLE_BUDGET").ok().map(|budget| number(&budget)),
            twins: twins(),
        }
    }

    pub(crate) fn is_cuda(&self) -> bool {
        self.vendor == Vendor::Cuda
    }
}

/// Also pins the library in memory, since its threads and its signal handler outlive any `dlclose`.
fn release() -> (Vendor, (u32, u32)) {
    // SAFETY: the address is in this library, so `dladdr` gives the library's path as a C string.
    let path = unsafe {
        let mut found: libc::Dl_info = mem::zeroed();
        libc::dladdr((&raw const SETTINGS).cast(), &raw mut found);
        libc::dlopen(found.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
        Path::new(OsStr::from_bytes(CStr::from_ptr(found.dli_fname).to_bytes()))
    };
    let parse = || {
        let path = path.canonicalize().ok()?;
        let (name, version) = path.parent()?.file_name()?.to_str()?.split_once('-')?;
        let (major, minor) = version.split_once('.')?;
        let (_, vendor) = [("cuda", Vendor::Cuda), ("rocm", Vendor::Hip)].into_iter().find(|known| known.0 == name)?;
        Some((vendor, (major.parse().ok()?, minor.parse().ok()?)))
    };
    parse().unwrap_or_else(|| die(&format!("{} is not in a folder named like cuda-12.4 or rocm-6.4", path.display())))
}

fn list(variable: &str) -> impl Iterator<Item = String> {
    let text = env::var(variable).unwrap_or_default();
    text.split_terminator(',').map(str::to_owned).collect::<Vec<_>>().into_iter()
}

fn number<T: FromStr>(text: &str) -> T {
    text.parse().unwrap_or_else(|_| die(&format!("a setting has {text:?} in place of a number")))
}

/// The first choice is the default.
fn choice<T: Copy>(variable: &str, choices: [(&str, T); 2]) -> T {
    let Ok(value) = env::var(variable) else { return choices[0].1 };
    let chosen = choices.iter().find(|choice| choice.0 == value);
    chosen.unwrap_or_else(|| die(&format!("{variable} is {} or {}", choices[0].0, choices[1].0))).1
}

fn injections(variable: &str, usual: Code) -> Vec<Injection> {
    let parse = |text: String| {
        let (name, nth, code) = match text.split(':').collect::<Vec<_>>()[..] {
            [name, nth] => (name, nth, usual),
            [name, nth, code] => (name, nth, number(code)),
            _ => die(&format!("{variable} takes NAME:N[+][:CODE],...")),
        };
        let first = number(nth.trim_end_matches('+'));
        Injection {
            name: name.to_owned(),
            occurrences: first..=if nth.ends_with('+') { u64::MAX } else { first },
            code,
        }
    };
    list(variable).map(parse).collect()
}

fn kernels() -> Kernels {
    let chosen = choice("DOUBLE_KERNELS", [("executed", Kernels::Executed), ("skipped", Kernels::Skipped)]);
    if env::var_os("DOUBLE_TWINS").is_some_and(|twins| twins.is_empty()) { Kernels::Skipped } else { chosen }
}

fn twins() -> Vec<PathBuf> {
    if let Some(paths) = env::var_os("DOUBLE_TWINS") {
        return env::split_paths(&paths).filter(|path| !path.as_os_str().is_empty()).collect();
    }
    let beside = env::current_exe().map(|program| program.with_added_extension("twin.so"));
    beside.into_iter().filter(|twin| twin.exists()).collect()
}
