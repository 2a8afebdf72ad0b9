//! Checks what the program gives to MPI. Another rank or the network may read and write a large message, which no watch
//! on this process's pages can see.

use super::code::Code;
use super::uses::Use;
use crate::checker::Checker;
use crate::interpose::{Interposed, Wrapper, find};
use frontend::loader::function_at;
use frontend::lock;
use frontend::plugin::Entered;
use frontend::sync::race_to_fill;
use liboffload::isolated::Effect;
use std::ffi::{CStr, c_int};
use std::ops::Range;
use std::sync::OnceLock;

pub(super) struct Messages;

impl Wrapper for Messages {
    // Fortran's bindings call the profiling names.
    #[rustfmt::skip]
    const NAMES: &[&CStr] = &[
        c"MPI_Send", c"PMPI_Send", c"MPI_Ssend", c"PMPI_Ssend", c"MPI_Rsend", c"PMPI_Rsend",
        c"MPI_Bsend", c"PMPI_Bsend", c"MPI_Sendrecv", c"PMPI_Sendrecv", c"MPI_Isend", c"PMPI_Isend",
        c"MPI_Issend", c"PMPI_Issend", c"MPI_Irsend", c"PMPI_Irsend", c"MPI_Bcast", c"PMPI_Bcast",
        c"MPI_Reduce", c"PMPI_Reduce", c"MPI_Allreduce", c"PMPI_Allreduce", c"MPI_Gather", c"PMPI_Gather",
        c"MPI_Gatherv", c"PMPI_Gatherv", c"MPI_Allgather", c"PMPI_Allgather",
        c"MPI_Allgatherv", c"PMPI_Allgatherv", c"MPI_Recv", c"PMPI_Recv", c"MPI_Irecv", c"PMPI_Irecv",
        c"MPI_Win_create", c"PMPI_Win_create",
    ];

    fn state() -> &'static Interposed {
        static STATE: Interposed = Interposed::new();
        &STATE
    }

    unsafe fn around(name: &'static CStr, arguments: &[usize; 12], call: impl FnOnce() -> usize) -> usize {
        if let Some(checker) = Checker::get() {
            let _entered = Entered::now();
            // SAFETY: the caller's promise is the one needed.
            unsafe { checker.before_mpi(name.to_str().unwrap_or_default().trim_start_matches('P'), arguments) };
        }
        call()
    }
}

/// Open MPI's and MPICH's.
const IN_PLACE: [usize; 2] = [1, usize::MAX];

impl Checker {
    /// # Safety
    /// The arguments must be those of a call of `name`.
    unsafe fn before_mpi(&self, name: &'static str, &[first, second, third, fourth, fifth, ..]: &[usize; 12]) {
        let (buffer, count, datatype) = match name {
            "MPI_Win_create" => return lock(&self.memory).host.windows.insert(first..first.saturating_add(second)),
            "MPI_Reduce" | "MPI_Allreduce" => (if IN_PLACE.contains(&first) { second } else { first }, third, fourth),
            _ => (first, second, third),
        };
        // Where a collective ignores the buffer, its type may be no handle.
        if !lock(&self.memory).host.knows(buffer) {
            return;
        }
        // SAFETY: the handles are the call's.
        let Some(bytes) = (unsafe { contiguous(buffer, count as c_int, datatype) }) else { return };
        // SAFETY: as above.
        let is_from_another_root = name == "MPI_Bcast" && unsafe { rank_in(fifth) } != Some(fourth as c_int);
        if matches!(name, "MPI_Recv" | "MPI_Irecv") || is_from_another_root {
            return lock(&self.memory).host.mirrors.forget(&bytes);
        }
        self.judge_host_use(&Use { bytes, effect: Effect::Read, code: Code::Bulk, instruction: None, construct: name });
    }
}

/// # Safety
/// The communicator must be one of the program's.
unsafe fn rank_in(communicator: usize) -> Option<c_int> {
    static QUERY: OnceLock<Option<unsafe extern "C" fn(usize, &mut c_int) -> c_int>> = OnceLock::new();
    let mut rank = 0;
    // SAFETY: that is the routine's type, and the caller vouches for the handle.
    unsafe { (*race_to_fill(&QUERY, || function_at(find(c"PMPI_Comm_rank")?), |_| {}))?(communicator, &mut rank) };
    Some(rank)
}

/// The message's bytes, if there are some and they have no gaps. A handle is a pointer or an integer, as MPI chooses.
///
/// # Safety
/// The type must be one of the program's.
unsafe fn contiguous(buffer: usize, count: c_int, datatype: usize) -> Option<Range<usize>> {
    type Size = unsafe extern "C" fn(usize, &mut i64) -> c_int;
    type Extent = unsafe extern "C" fn(usize, &mut isize, &mut isize) -> c_int;
    static QUERIES: OnceLock<Option<(Size, [Extent; 2])>> = OnceLock::new();
    let count = usize::try_from(count).ok().filter(|&count| count > 0)?;
    let (mut size, mut bounds) = (0, [[0; 2]; 2]);
    // SAFETY: those are the routines' types, and the caller vouches for the handle.
    unsafe {
        let extent = |name| function_at(find(name)?);
        let queries = || {
            Some((
                function_at(find(c"PMPI_Type_size_x")?)?,
                [extent(c"PMPI_Type_get_extent")?, extent(c"PMPI_Type_get_true_extent")?],
            ))
        };
        let (size_of, extents) = (*race_to_fill(&QUERIES, queries, |_| {}))?;
        size_of(datatype, &mut size);
        for (extent_of, [start, length]) in extents.into_iter().zip(&mut bounds) {
            extent_of(datatype, start, length);
        }
    }
    let [[_, stride], [start, length]] = bounds;
    let start = buffer.wrapping_add_signed(start);
    let end = start.checked_add(usize::try_from(size).ok()?.checked_mul(count)?)?;
    (size > 0 && length as i64 == size && (count == 1 || stride == length)).then_some(start..end)
}
