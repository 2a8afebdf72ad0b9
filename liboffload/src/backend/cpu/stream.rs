//! The CPU device's two streams: one that works on the caller's thread, and one with a thread of its own.

use super::execute::execute;
use crate::backend::inherited::InheritedFailures;
use crate::backend::worker::Worker;
use crate::backend::{Command, CommandList, Stream, Task};
use crate::listener::Completion;
use crate::{Event, Result};
use std::sync::Arc;

/// Finishes each piece of work before its submission returns. Any number of threads can share it.
#[derive(Default)]
pub(crate) struct Immediate(InheritedFailures);

impl Stream for Immediate {
    unsafe fn submit(&self, command: &Command<'_>, completion: Option<Completion>) -> Result<()> {
        // SAFETY: the caller vouches for the command.
        unsafe { execute(command, completion) };
        Ok(())
    }

    fn works_inline(&self) -> bool {
        true
    }

    fn is_idle(&self) -> bool {
        true
    }

    fn then(&self, step: Task) {
        step();
    }

    fn record(&self) -> Event {
        self.0.record()
    }

    fn blocks_submitter(&self, _: &Event) -> bool {
        true
    }

    fn wait_for(&self, event: Event) {
        self.0.wait_for(&event);
    }

    fn synchronize(&self) -> Result<()> {
        self.0.report()
    }
}

/// Hands work to a thread of its own.
pub(super) struct Threaded(pub(super) Worker);

impl Stream for Threaded {
    unsafe fn submit(&self, command: &Command<'_>, completion: Option<Completion>) -> Result<()> {
        if let (Command::Launch { function, arguments, .. }, None) = (command, &completion) {
            // SAFETY: the caller vouches for the launch until it has run.
            unsafe { self.0.then_launch(function, arguments) };
            return Ok(());
        }
        let command = command.to_owned();
        // SAFETY: the caller vouches for the command until it has run.
        self.then(Box::new(move || unsafe { execute(&command, completion) }));
        Ok(())
    }

    unsafe fn submit_list(&self, list: &Arc<CommandList>) -> Result<()> {
        let list = Arc::clone(list);
        // SAFETY: the caller vouches for the commands until they have run.
        self.then(Box::new(move || list.commands.iter().for_each(|command| unsafe { execute(command, None) })));
        Ok(())
    }

    fn is_idle(&self) -> bool {
        self.0.is_idle()
    }

    fn then(&self, step: Task) {
        self.0.then(step);
    }

    fn record(&self) -> Event {
        self.0.record()
    }

    fn blocks_submitter(&self, _: &Event) -> bool {
        false
    }

    fn wait_for(&self, event: Event) {
        self.0.wait_for(event);
    }

    fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }
}
