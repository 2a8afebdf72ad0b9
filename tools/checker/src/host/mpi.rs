//! Checks what the program sends with MPI. A large message is read by the receiver or the network, which no watch on this
//! process's pages can see.

use super::code::Code;
use super::judge::Use;
use crate::checker::Checker;
use crate::interpose::{Interposed, Wrapper, find};
use frontend::loader::function_at;
use frontend::plugin::Entered;
use liboffload::isolated::Effect;
use std::ffi::{CStr, c_int};
use std::ops::Range;
use std::sync::OnceLock;

/// Each begins with a buffer, a count and a type. Fortran's bindings call the profiling names.
pub(super) struct Sends;

impl Wrapper for Sends {
    #[rustfmt::skip]
    const NAMES: &[&CStr] = &[
        c"MPI_Send", c"MPI_Ssend", c"MPI_Rsend", c"MPI_Bsend", c"MPI_Sendrecv", c"MPI_Isend", c"MPI_Issend", c"MPI_Irsend",
        c"PMPI_Send", c"PMPI_Ssend", c"PMPI_Rsend", c"PMPI_Bsend", c"PMPI_Sendrecv", c"PMPI_Isend", c"PMPI_Issend", c"PMPI_Irsend",
    ];

    fn state() -> &'static Interposed {
        static STATE: Interposed = Interposed::new();
        &STATE
    }

    unsafe fn around(
        name: &'static CStr,
        &[buffer, count, datatype, ..]: &[usize; 12],
        call: impl FnOnce() -> usize,
    ) -> usize {
        let entered = Entered::now();
        // SAFETY: the type is the call's.
        if let (Some(checker), Some(bytes)) = (Checker::get(), unsafe { contiguous(buffer, count as c_int, datatype) })
        {
            let construct = name.to_str().unwrap_or_default().trim_start_matches('P');
            checker.judge_host_use(&Use {
                bytes,
                effect: Effect::Read,
                code: Code::Bulk,
                instruction: None,
                construct,
            });
        }
        drop(entered);
        call()
    }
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
        let (size_of, extents) = (*frontend::sync::race_to_fill(&QUERIES, queries, |_| {}))?;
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
