//! Stops the program for gdb, at the first finding that is not suppressed or before the first kernel.

use super::mistake::Mistake;
use super::occurrence::Occurrence;
use super::options::StopAt;
use super::summary::{Job, Summary};
use super::suppressions::Suppressions;
use super::text;
use crate::child::{Foreground, Running};
use crate::terminal;
use anyhow::{Context, Result};
use checker::log::Line;
use host_process::debugger::{self, Instruction, Request, Stopped};
use offload_analysis::printable;
use offload_trace::Ending;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub(super) struct Session<'a> {
    folder: PathBuf,
    suppressions: &'a Suppressions,
    /// The findings that processes have asked about.
    seen: Summary,
    state: State,
    has_terminal: bool,
}

enum State {
    /// No finding has been chosen yet.
    Looking,
    /// The next process that offers itself is the one.
    Expecting,
    /// With gdb, if this process started it.
    Stopped(Request, Option<Foreground>),
}

impl<'a> Session<'a> {
    pub(super) fn prepare(
        at: StopAt,
        parent: &Path,
        job: Option<&Job>,
        suppressions: &'a Suppressions,
        program: &mut Command,
    ) -> Result<Self> {
        let has_terminal = job.is_none() && io::stdin().is_terminal() && io::stdout().is_terminal();
        if has_terminal {
            which::which("gdb").ok().context("--gdb needs gdb, which is not on PATH")?;
        }
        let folder = parent.join("gdb");
        std::fs::create_dir(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let (setting, state) = match at {
            StopAt::Finding => (debugger::AT_FINDING, State::Looking),
            StopAt::Kernel => (debugger::AT_KERNEL, State::Expecting),
        };
        program.env(setting, &folder);
        Ok(Self { folder, suppressions, seen: Summary::empty(Ending::Exited(0), Vec::new()), state, has_terminal })
    }

    pub(super) fn has_stopped(&self) -> bool {
        matches!(self.state, State::Stopped(..))
    }

    /// Answers the program's processes until it has ended.
    pub(super) fn wait(&mut self, mut running: Running) -> io::Result<Ending> {
        loop {
            if let Some(ending) = running.wait_at_most(POLL_INTERVAL)? {
                if let State::Stopped(_, gdb) = &mut self.state {
                    drop(gdb.take());
                }
                return Ok(ending);
            }
            for request in Request::pending(&self.folder)? {
                self.answer(request, &running)?;
            }
            // gdb may have failed to attach.
            if let State::Stopped(request, gdb) = &mut self.state
                && gdb.as_mut().map_or(Ok(false), Foreground::has_ended)?
            {
                drop(gdb.take());
                request.decline();
            }
        }
    }

    fn answer(&mut self, request: Request, running: &Running) -> io::Result<()> {
        match (&self.state, request.question(), request.stopped()) {
            (State::Looking, Some(question), _) => {
                if self.shows(question) {
                    self.state = State::Expecting;
                    request.accept();
                } else {
                    request.decline();
                }
            }
            (State::Expecting, _, Some(stopped)) => {
                let gdb = self.attach(&stopped, running)?;
                self.state = State::Stopped(request, gdb);
            }
            (State::Stopped(chosen, _), ..) if *chosen == request => {}
            _ => request.decline(),
        }
        Ok(())
    }

    /// Prints the finding, unless it is suppressed.
    fn shows(&mut self, line: &str) -> bool {
        let Some((Line::Called(finding, stack), _)) = Line::decode(line) else { return false };
        let new = Occurrence::new(finding, stack, 1, Default::default());
        let key = new.key();
        self.seen.occurrences.push(new);
        self.suppressions.apply(&mut self.seen);
        let shown = self.seen.occurrences.iter().find(|one| one.suppressed_by.is_none() && one.key() == key);
        shown
            .inspect(|&one| _ = io::stderr().write_all(text::mistake(&Mistake { occurrences: vec![one] }).as_bytes()))
            .is_some()
    }

    fn attach(&self, stopped: &Stopped, running: &Running) -> io::Result<Option<Foreground>> {
        let path = self.folder.join("attach.gdb");
        std::fs::write(&path, script(stopped))?;
        if self.has_terminal && !self.has_ranks() {
            return running.start_in_foreground(Command::new("gdb").args(["-q", "-x"]).arg(&path)).map(Some);
        }
        let Stopped { process, node, .. } = stopped;
        let quoted = path.to_string_lossy().replace('\'', r"'\''");
        terminal::message(&printable(&format!("process {process} waits on {node} for: gdb -q -x '{quoted}'")));
        Ok(None)
    }

    /// Whether the program is a launcher, which reads the terminal itself.
    fn has_ranks(&self) -> bool {
        let files = self.folder.parent().and_then(|findings| findings.read_dir().ok()).into_iter().flatten();
        let mut logs = files.filter_map(|file| std::fs::read_to_string(file.ok()?.path()).ok());
        logs.any(|log| matches!(log.lines().next().and_then(Line::decode), Some((Line::Rank(_), _))))
    }
}

/// The waiting thread raises a signal once it is traced, which makes it gdb's current one.
fn script(stopped: &Stopped) -> String {
    // The watch's faults must reach its handler, which also ends the kernel after a real one.
    const IN_HELPER: &str = "handle SIGSEGV nostop noprint pass";
    let arrive = match stopped.instruction {
        Instruction::Next(address) => {
            format!("{IN_HELPER}\neval \"tbreak *{address:#x} thread %d\", $_thread\ncontinue")
        }
        Instruction::Kernel => {
            format!("{IN_HELPER}\necho The first kernel is about to run. Set breakpoints, and continue.\\n")
        }
        Instruction::OnStack(address) => format!("while $pc != {address:#x}\n  up-silently\nend\nframe"),
        Instruction::Unknown => "backtrace".to_owned(),
    };
    let process = stopped.process;
    format!(
        "set pagination off
set breakpoint pending on
set print thread-events off
attach {process}
catch signal SIGCONT
commands
  silent
end
continue
delete $bpnum
queue-signal 0
{arrive}
"
    )
}
