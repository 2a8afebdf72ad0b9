//! `offload run`. The program replaces this process, so input, signals and the exit status need no passing on.

use crate::{libdir, nothing_offloaded, spread};
use anyhow::{Context, Error, Result, anyhow, ensure};
use liboffload::DeviceKind;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSegment};
use offload_plugins::Topics;
use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Options {
    /// The shared library of a plugin, or of an OMPT or acc_prof tool; repeat it for several
    #[arg(long = "tool", value_name = "LIB")]
    tools: Vec<PathBuf>,
    /// The kind of device to run on; `isolated` is a CPU device whose kernels cannot reach host memory
    #[arg(long, value_name = "KIND", value_parser = kind_names())]
    pub(crate) device: Option<String>,
    /// Give each MPI rank on a node another default device, in turn
    #[arg(long)]
    spread: bool,
    /// Delay nowait and async work by amounts that follow from SEED, so that a missing depend or wait shows
    #[arg(long, value_name = "SEED")]
    shake: Option<u64>,
    /// Print a line for each construct, copy and launch, or for the TOPICS, with commas between: construct, copy, launch,
    /// memory, map, image, wait, device or all
    #[arg(long, value_name = "TOPICS", num_args = 0..=1, require_equals = true, default_missing_value = "default")]
    log: Option<Topics>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

pub(crate) const OWN_FAILURE: u8 = 125;

/// The statuses are those of `env` and shells: 125 for our own failure, 126 for a program that cannot be run, and
/// 127 for one that is not found.
pub(crate) struct Failure {
    pub(crate) error: Error,
    pub(crate) status: ExitCode,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, status: OWN_FAILURE.into() }
    }
}

/// Returns only if the program could not be started.
pub(crate) fn execute(options: &Options) -> Failure {
    match options.on_this_runtime(None) {
        Ok(mut command) => options.start_failure(&command.exec()),
        Err(error) => error.into(),
    }
}

impl Options {
    /// Explains why the program did not start.
    pub(crate) fn start_failure(&self, error: &io::Error) -> Failure {
        let program = Path::new(&self.command[0]);
        let is_missing = error.kind() == ErrorKind::NotFound;
        let hint = if is_missing && program.is_file() && program.components().count() == 1 {
            format!("; for the file in this folder, write ./{}", program.display())
        } else if is_missing && self.command.iter().any(|word| word == "--") {
            "; if it is an option's value, join it to that with `=`, or to a list with a comma".to_owned()
        } else {
            String::new()
        };
        Failure {
            error: anyhow!("cannot run {}: {error}{hint}", program.display()),
            status: if is_missing { 127 } else { 126 }.into(),
        }
    }

    /// For a run that put no work on a device.
    pub(crate) fn why_nothing_offloaded(&self) -> String {
        nothing_offloaded::reason(&self.command[0])
    }

    /// The program, on the runtime that it is linked to.
    pub(crate) fn as_linked(&self) -> Command {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        command
    }

    /// `last_tool` comes after the user's, so that the first of those gets libomp's events.
    pub(crate) fn on_this_runtime(&self, last_tool: Option<PathBuf>) -> Result<Command> {
        let (folder, mut command) = (libdir::prepare()?, self.as_linked());
        // Preloading wins over a run path; the search path supplies the names that other versions of clang link to.
        prepend(&mut command, "LD_PRELOAD", [folder.join(libdir::LIBRARY)]);
        prepend(&mut command, "LD_LIBRARY_PATH", [folder]);
        // A shared AddressSanitizer insists on being the first library, so that its `malloc` wins. Ours defines none.
        prepend(&mut command, "ASAN_OPTIONS", ["verify_asan_link_order=0".into()]);
        let mut tools = self.tools.iter().map(|tool| locate_tool(tool)).collect::<Result<Vec<_>>>()?;
        tools.extend(env::var_os("OFFLOAD_TOOLS").filter(|list| !list.is_empty()).map(PathBuf::from));
        tools.extend(last_tool);
        if !tools.is_empty() {
            command
                .env("OFFLOAD_TOOLS", Vec::from_iter(tools.iter().map(|tool| tool.as_os_str())).join(OsStr::new(":")));
        }
        command.envs(self.device.as_ref().map(|kind| ("OFFLOAD_DEVICE_KINDS", kind)));
        command.envs(self.shake.map(|seed| ("OFFLOAD_SHAKE", seed.to_string())));
        command.envs(self.log.map(|topics| (Topics::SETTING, topics.to_string())));
        if self.spread {
            spread::choose_device(&mut command, self.device.as_deref())?;
        }
        Ok(command)
    }
}

fn kind_names() -> clap::builder::PossibleValuesParser {
    DeviceKind::ALL.iter().map(|kind| kind.name()).into()
}

pub(crate) fn are_openmp_tools_disabled() -> bool {
    env::var("OMP_TOOL").is_ok_and(|value| value.trim().eq_ignore_ascii_case("disabled"))
}

/// The path is made absolute, since the program may change its folder before the tool is loaded.
fn locate_tool(tool: &Path) -> Result<PathBuf> {
    let path = tool.canonicalize().with_context(|| format!("cannot find the tool {}", tool.display()))?;
    let bytes = std::fs::read(&path).with_context(|| format!("cannot read the tool {}", tool.display()))?;
    let parsed = ElfFile64::<Endianness>::parse(&*bytes).and_then(|library| Ok((library.exports()?, library)));
    let (exports, library) = parsed.map_err(|_| anyhow!("the tool {} is not a shared library", tool.display()))?;
    let export = |name: &[u8]| exports.iter().find(|symbol| symbol.name() == name);
    if let Some(table) = export(offload_plugin::SYMBOL.to_bytes()) {
        // A table that a constructor fills in is not in the file. The runtime checks that one.
        let version = library.segments().find_map(|segment| segment.data_range(table.address(), 4).ok()?);
        if let Some(&version) = version.and_then(<[u8]>::first_chunk) {
            let checked = offload_plugin::check_version(u32::from_ne_bytes(version));
            checked.map_err(|error| anyhow!("the plugin {} {error}", tool.display()))?;
        }
    } else if export(b"acc_register_library").is_none() {
        ensure!(
            export(b"ompt_start_tool").is_some(),
            "the tool {} exports neither ompt_start_tool nor acc_register_library, and is no plugin, which exports offload_plugin",
            tool.display()
        );
        ensure!(
            !are_openmp_tools_disabled(),
            "OMP_TOOL is set to disabled, so {} would not start; unset it",
            tool.display()
        );
    }
    ensure!(
        !path.as_os_str().as_bytes().contains(&b':'),
        "the tool's path {} has a colon; move or rename it",
        path.display()
    );
    Ok(path)
}

pub(crate) fn prepend(command: &mut Command, variable: &str, paths: impl IntoIterator<Item = PathBuf>) {
    let inherited = env::var_os(variable).filter(|value| !value.is_empty());
    let list: Vec<OsString> = paths.into_iter().map(PathBuf::into_os_string).chain(inherited).collect();
    command.env(variable, list.join(OsStr::new(":")));
}
