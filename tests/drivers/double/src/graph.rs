//! Graphs, as stream capture makes them: a chain of copies, fills and launches.

use crate::objects::{Graph, Handle, Work};
use crate::state::State;
use crate::status::{Result, broken, require};

impl State {
    pub(crate) fn begin_capture(&mut self, handle: Handle, mode: u32) -> Result {
        require!(mode <= 2, INVALID_VALUE, "{mode} is not a mode of capture");
        let stream = self.end_of(handle)?.stream;
        require!(stream == handle, INVALID_VALUE, "the null stream cannot be captured");
        self.captures.insert(stream, Vec::new());
        Ok(())
    }

    pub(crate) fn end_capture(&mut self, handle: Handle) -> Result<Handle> {
        let (stream, context) = self.stream(handle)?;
        let work = self.captures.remove(&stream).ok_or_else(|| broken!(INVALID_VALUE, "{stream:#x} has no capture"))?;
        let is_plain = work.iter().all(|work| matches!(work, Work::Copy(_) | Work::Launch(_)));
        require!(is_plain, INVALID_VALUE, "the double captures only copies, fills and launches");
        let graph = self.new_handle();
        self.graphs.0.insert(graph, Graph { context, work });
        Ok(graph)
    }

    pub(crate) fn instantiate(&mut self, graph: Handle, flags: u64) -> Result<Handle> {
        require!(flags == 0, INVALID_VALUE, "the double knows no flag {flags:#x} of a graph");
        let (graph, executable) = (self.graphs.get(graph)?.clone(), self.new_handle());
        self.require_current(graph.context, "graph")?;
        self.executables.0.insert(executable, graph);
        Ok(executable)
    }

    pub(crate) fn launch_graph(&mut self, executable: Handle, stream: Handle) -> Result {
        let (Graph { context, work }, (stream, owner)) =
            (self.executables.get(executable)?.clone(), self.stream(stream)?);
        require!(owner == context, INVALID_HANDLE, "the graph and the stream differ in device");
        for mut work in work {
            match &mut work {
                Work::Copy(transfer) => transfer.stream = stream,
                Work::Launch(launch) => launch.stream = stream,
                _ => {}
            }
            self.submit(stream, work)?;
        }
        Ok(())
    }
}
