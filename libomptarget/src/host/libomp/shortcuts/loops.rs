//! Static schedules, with the same shares as libomp gives.
//!
//! Debian's libomp formats two debug messages for each thread. And clang's code misreads two of libomp's answers:
//!
//! - A team's only thread gets the whole loop as one chunk, but `distribute parallel for schedule(static, 1)` runs one
//!   iteration of each chunk.
//! - With the `simd` modifier and a chunk size, libomp sets no stride, so iterations run again and again.

use super::are_allowed;
use super::role::{self, Role};
use crate::host::libomp::Member;
use crate::host::libomp::symbols::{self, Ident, Libomp, ThreadId};
use crate::host::libomp::threads::STATIC_LOOPS;

pub(super) fn functions() -> [(&'static str, *const ()); 4] {
    let functions = [start::<i32> as *const (), start::<u32> as _, start::<i64> as _, start::<u64> as _];
    std::array::from_fn(|index| (STATIC_LOOPS[index].to_str().expect("the names are ASCII"), functions[index]))
}

trait Counter: Copy + Into<i128> + TryFrom<i128> {
    /// The signed type of the same width.
    type Step: Copy + Into<i128>;
    /// In [`STATIC_LOOPS`].
    const INDEX: usize;

    fn wrapped(value: i128) -> Self;
    fn wrapped_step(value: i128) -> Self::Step;
}

macro_rules! counters {
    ($($index:literal: $counter:ty, $step:ty;)*) => {$(
        impl Counter for $counter {
            type Step = $step;
            const INDEX: usize = $index;

            fn wrapped(value: i128) -> Self {
                value as _
            }

            fn wrapped_step(value: i128) -> $step {
                value as _
            }
        }
    )*};
}

counters! {
    0: i32, i32;
    1: u32, i32;
    2: i64, i64;
    3: u64, i64;
}

/// Values of libomp's `sched_type`, without the bits for `monotonic` and `nonmonotonic`.
const CHUNKS: i32 = 33;
const BLOCKS: i32 = 34;
const SIMD_CHUNKS: i32 = 45;
const DISTRIBUTE_CHUNKS: i32 = 91;
const DISTRIBUTE_BLOCKS: i32 = 92;
const MODIFIERS: i32 = 3 << 29;

/// A thread's first iterations, counted from the loop's first.
struct Share {
    /// Both are included. A thread without work gets a `first` that is beyond `last`.
    first: u64,
    last: u64,
    /// From one of its chunks to the next.
    stride: u64,
    has_last_iteration: bool,
}

impl Share {
    fn none(count: u64) -> Self {
        Self { first: count, last: count - 1, stride: count, has_last_iteration: false }
    }

    #[inline]
    fn block(thread: Member, count: u64) -> Self {
        match thread.share(0..count) {
            block if block.is_empty() => Self::none(count),
            block => {
                Self { first: block.start, last: block.end - 1, stride: count, has_last_iteration: block.end == count }
            }
        }
    }

    /// The compiler's code clips a chunk to the loop's end.
    #[inline]
    fn chunks(thread: Member, count: u64, size: u64) -> Self {
        let (number, chunks) = (u64::from(thread.number), count.div_ceil(size));
        if number >= chunks {
            return Self::none(count);
        }
        let (first, sharers) = (number * size, chunks.min(thread.count.into()));
        let has_last_iteration = (chunks - 1) % sharers == number;
        Self { first, last: first.wrapping_add(size - 1), stride: sharers.wrapping_mul(size), has_last_iteration }
    }
}

/// Who shares a loop with this schedule, or `None` if libomp is to decide.
#[inline]
fn sharer(libomp: &Libomp, schedule: i32) -> Option<Member> {
    match schedule {
        DISTRIBUTE_CHUNKS | DISTRIBUTE_BLOCKS => (!matches!(Role::current(), Role::Ordinary)).then_some(Member::ONLY),
        _ if role::is_alone(libomp) => Some(Member::ONLY),
        CHUNKS | SIMD_CHUNKS | BLOCKS if are_allowed(libomp) => Some(this_thread(libomp)),
        _ => None,
    }
}

#[inline]
fn this_thread(libomp: &Libomp) -> Member {
    Member { number: (libomp.get_thread_num)() as u32, count: (libomp.get_num_threads)() as u32 }
}

type Start<T> = unsafe extern "C" fn(
    *const Ident,
    ThreadId,
    i32,
    &mut i32,
    &mut T,
    &mut T,
    &mut <T as Counter>::Step,
    <T as Counter>::Step,
    <T as Counter>::Step,
);

/// `__kmpc_for_static_init_*`. `lower` and `upper` come as the loop's bounds, both included, and leave as this thread's.
unsafe extern "C" fn start<T: Counter>(
    location: *const Ident,
    thread: ThreadId,
    schedule: i32,
    is_last: &mut i32,
    lower: &mut T,
    upper: &mut T,
    stride: &mut T::Step,
    increment: T::Step,
    chunk: T::Step,
) {
    let (libomp, kind) = (symbols::loaded(), schedule & !MODIFIERS);
    let (first, end) = ((*lower).into(), (*upper).into() + 1);
    // clang's loops count up by 1. A thread without work needs a bound beyond the last.
    let count = u64::try_from(end - first).ok().filter(|_| increment.into() == 1 && T::try_from(end).is_ok());
    let has_chunks = matches!(kind, CHUNKS | SIMD_CHUNKS);
    let is_one_at_a_time = has_chunks && chunk.into() == 1;
    let chunks = |thread, count: u64| Share::chunks(thread, count, chunk.into().clamp(1, count.into()) as u64);
    // SAFETY: it is the function that the call was meant for.
    let libomps = unsafe { std::mem::transmute::<usize, Start<T>>(libomp.threads.static_loops[T::INDEX]) };
    let share = match (sharer(libomp, kind), count) {
        (Some(thread), Some(count @ 1..)) if is_one_at_a_time || has_chunks && thread.count > 1 => {
            chunks(thread, count)
        }
        (Some(Member { count: 1, .. }), _) => {
            let direction = increment.into().signum();
            let span = (end - 1 - first) * direction + 1;
            (*is_last, *stride) = ((span > 0).into(), T::wrapped_step(span.max(1) * direction));
            return;
        }
        (Some(thread), Some(count @ 1..)) => Share::block(thread, count),
        (None, Some(count @ 1..)) if kind == SIMD_CHUNKS || is_one_at_a_time && (libomp.get_num_threads)() == 1 => {
            // SAFETY: these are the arguments that it was to get.
            unsafe { libomps(location, thread, schedule, is_last, lower, upper, stride, increment, chunk) };
            chunks(this_thread(libomp), count)
        }
        // SAFETY: as above. As a tail call, it leaves the program's return address for a tool's event.
        _ => return unsafe { libomps(location, thread, schedule, is_last, lower, upper, stride, increment, chunk) },
    };
    (*lower, *upper) = (T::wrapped(first + i128::from(share.first)), T::wrapped(first + i128::from(share.last)));
    (*is_last, *stride) = (share.has_last_iteration.into(), T::wrapped_step(share.stride.into()));
}
