//! The summary at exit.

mod tally;
mod text;

use crate::or_stop;
use crate::output::Output;
use frontend::settings;
use frontend::sync::{Guard, Mutex, lock_to_give};
use offload_plugin::{Operation, OperationKind as Kind, Plugin, Setup, Times};
use tally::Tally;

const SETTING: &str = "OFFLOAD_SUMMARY";

/// Adds up kernels, transfers and memory if `OFFLOAD_SUMMARY` asks for it, and prints them when the process ends.
pub struct Summary {
    output: Output,
    tally: Mutex<Tally>,
}

enum Destination {
    Nowhere,
    StandardError,
    File,
}

impl Destination {
    /// A misspelt switch is not taken for a file.
    fn parse(value: &str) -> Option<Self> {
        let switch = settings::parse_switch(value).map(|is_on| if is_on { Self::StandardError } else { Self::Nowhere });
        switch.or(value.contains(['.', '/']).then_some(Self::File))
    }
}

impl Summary {
    fn tally(&self) -> Guard<'_, Tally> {
        let mut tally = lock_to_give(&self.tally);
        tally.forget_parent();
        tally
    }
}

impl Plugin for Summary {
    fn start(setup: &mut Setup) -> Option<Self> {
        let expected = "1 or 0, or a file's name with a dot or a slash in it";
        let output = match or_stop(settings::read(SETTING, expected, Destination::parse))? {
            Destination::Nowhere => return None,
            Destination::StandardError => Output::standard_error(),
            Destination::File => Output::named_by(SETTING),
        };
        let work = Kind::ALL.iter().copied().filter(|kind| kind.is_device_work());
        setup.only_operations(&Vec::from_iter(work.chain([Kind::Allocate, Kind::Release])));
        setup.ask_for_times();
        Some(Self { output, tally: Mutex::new(Tally::new()) })
    }

    fn operation_end(&self, operation: &Operation, _: u64, error: Option<&str>) {
        match operation.kind {
            _ if error.is_some() => self.tally().failures += 1,
            Kind::Allocate => self.tally().allocate(operation.device, operation.bytes as u64),
            _ => {}
        }
    }

    /// A release counts from its begin, after which another thread may be given the same memory.
    fn operation_begin(&self, operation: &Operation, _: &mut u64) {
        if operation.kind == Kind::Release {
            self.tally().release(operation.device, operation.bytes as u64);
        }
    }

    fn operation_complete(&self, operation: &Operation, _: u64, times: Times) {
        self.tally().add(operation, times);
    }

    fn finish(&self) {
        let tally = std::mem::replace(&mut *self.tally(), Tally::new());
        if !tally.is_idle_child() {
            let process = self.output.process();
            self.output.write(&Vec::from_iter(text::lines(&tally).iter().map(|line| format!("[{process}] {line}"))));
        }
    }
}
