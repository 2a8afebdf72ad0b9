//! The entry points. Each trusts its caller's raw pointers, as the headers allow.

use crate::call::Call;
use crate::devices::Device;
use crate::error::{Code, Out, Result, non_null};
use crate::graphs::{self, Graph};
use crate::handle::Handle;
use crate::info;
use crate::listener::Listener;
use crate::mapping::{Action, Lease, MapItem};
use crate::memory::{self, Location};
use crate::programs::{self, LaunchSizes, Program, Symbol};
use crate::published::{Outcome, publish};
use crate::queues::{Event, HostFunction};
use crate::registry::{self, Object};
use crate::resources::Queue;
use crate::shutdown;
use frontend::abi::{slice, string};
use frontend::entry_points;
use liboffload::MemoryKind;
use std::ffi::c_char;

type DeviceVisitor = unsafe extern "C" fn(device: Handle, data: usize) -> bool;

fn when_initialised(work: impl FnOnce() -> Result) -> Outcome {
    registry::expect_initialised().and_then(|()| work()).err().map(publish)
}

/// Defines each function under LLVM's name and its `WithCodeLoc` twin, whose further argument is of no use here. A name
/// in brackets is this runtime's form, with a listener as the last argument. A name in parentheses is for the [`Call`].
macro_rules! functions {
    ($(fn $($name:ident)|* $([$with_listener:ident])? $(($call:ident))? {$($definition:tt)*})*) => {
        $(functions!(@all [$($name)*] [$($with_listener)?] [$($call)?] {$($definition)*});)*
    };
    (@all [$($name:ident)*] [] [] $definition:tt) => { $(functions!(@one $name _caller $definition);)* };
    (@all [$($name:ident)*] [] [$call:ident] $definition:tt) => { $(functions!(@call $name $call [] Listener::NONE, $definition);)* };
    (@all $names:tt [$with_listener:ident] [$call:ident] $definition:tt) => {
        functions!(@call $with_listener $call [listener: Listener<'_>] listener, $definition);
        functions!(@all $names [] [$call] $definition);
    };
    (@call $name:ident $call:ident [$($last:tt)*] $listener:expr, {|$($argument:ident: $type:ty),*| $body:expr}) => {
        functions!(@one $name caller {|$($argument: $type,)* $($last)*| {
            let $call = Call::new(stringify!($name), caller, $listener);
            $body
        }});
    };
    (@one $name:ident $caller:ident {|$($argument:ident: $type:ty),* $(,)?| $body:expr}) => {
        entry_points! { version "VERS1.0"; fn $name[$caller]($($argument: $type),*) -> Outcome {
            #[allow(unused_unsafe, reason = "only some functions take pointers")]
            // SAFETY: the program vouches for what it passes.
            when_initialised(|| unsafe { $body })
        }}
    };
}

/// Defines a query, and the one for its size.
macro_rules! queries {
    ($($($get:ident)|+, $($size:ident)|+: $answer:path, $subject:ty;)*) => {$(functions! {
        fn $($get)|+ {
            |subject: $subject, property: u32, room: usize, place: *mut u8| $answer(subject, property)?.write(room, place)
        }
        fn $($size)|+ {
            |subject: $subject, property: u32, out: *mut usize| output(out, || Ok($answer(subject, property)?.0.len()))
        }
    })*};
}

/// Makes nothing unless there is a place for it.
unsafe fn output<T>(place: *mut T, make: impl FnOnce() -> Result<T>) -> Result {
    // SAFETY: the caller vouches for the place.
    let out = unsafe { Out::new(place) }?;
    make().map(|value| out.set(value))
}

unsafe fn bytes<'a>(start: *const u8, len: usize, what: &str) -> Result<&'a [u8]> {
    memory::range(non_null(start.addr(), what)?, len)?;
    // SAFETY: the caller vouches for the bytes.
    Ok(unsafe { slice(start, len) })
}

entry_points! { version "VERS1.0";
    fn olInit() -> Outcome { registry::initialise(); None }
    fn olInitWithCodeLoc() -> Outcome { registry::initialise(); None }
}

queries! {
    olGetPlatformInfo | olGetPlatformInfoWithCodeLoc,
        olGetPlatformInfoSize | olGetPlatformInfoSizeWithCodeLoc: info::platform, Handle;
    olGetDeviceInfo | olGetDeviceInfoWithCodeLoc,
        olGetDeviceInfoSize | olGetDeviceInfoSizeWithCodeLoc: info::device, Handle;
    olGetQueueInfo | olGetQueueInfoWithCodeLoc,
        olGetQueueInfoSize | olGetQueueInfoSizeWithCodeLoc: info::queue, Handle;
    olGetEventInfo | olGetEventInfoWithCodeLoc,
        olGetEventInfoSize | olGetEventInfoSizeWithCodeLoc: info::event, Handle;
    olGetSymbolInfo | olGetSymbolInfoWithCodeLoc,
        olGetSymbolInfoSize | olGetSymbolInfoSizeWithCodeLoc: info::symbol, Handle;
    olGetMemInfo | olGetMemInfoWithCodeLoc,
        olGetMemInfoSize | olGetMemInfoSizeWithCodeLoc: info::allocation, usize;
}

functions! {
    fn olShutDown | olShutDownWithCodeLoc (call) {
        | | shutdown::shut_down(call)
    }
    fn olIterateDevices | olIterateDevicesWithCodeLoc {
        |visit: Option<DeviceVisitor>, data: usize| {
            let visit = visit.ok_or_else(|| Code::NullPointer.because("the callback is null"))?;
            Device::all().map(|devices| _ = devices.iter().all(|device| visit(device.handle, data)))
        }
    }

    fn olMemAlloc | olMemAllocWithCodeLoc [olxMemAlloc] (call) {
        |device: Handle, kind: u32, bytes: usize, out: *mut usize| {
            let device = Device::get(device)?;
            output(out, || memory::allocate(Handle::NULL, device, memory::kind(kind)?, bytes, call))
        }
    }
    fn olMemFree | olMemFreeWithCodeLoc [olxMemFree] (call) {
        |address: usize| memory::free(Handle::NULL, address, call)
    }
    fn [olxQueueAlloc] (call) {
        |queue: Handle, bytes: usize, out: *mut usize| {
            output(out, || memory::allocate(queue, Queue::get(queue)?.device, MemoryKind::Device, bytes, call))
        }
    }
    fn [olxQueueFree] (call) {
        |queue: Handle, address: usize| {
            Queue::get(queue).and_then(|_| memory::free(queue, address, call))
        }
    }
    fn olMemcpy | olMemcpyWithCodeLoc [olxMemcpy] (call) {
        |queue: Handle, to: usize, target: Handle, from: usize, source: Handle, bytes: usize| {
            let (to, from) = (Location { device: target, address: to }, Location { device: source, address: from });
            memory::copy(queue, to, from, bytes, call)
        }
    }
    fn olMemFill | olMemFillWithCodeLoc [olxMemFill] (call) {
        |queue: Handle, to: usize, pattern_len: usize, pattern: *const u8, len: usize| {
            memory::fill(queue, to, bytes(pattern, pattern_len, "the pattern")?, len, call)
        }
    }
    fn olMemRegister | olMemRegisterWithCodeLoc {
        |device: Handle, address: usize, bytes: usize, _flags: u32, out: *mut usize| {
            let device = Device::get(device)?;
            output(out, || memory::pin(device, address, bytes).map(|()| address))
        }
    }
    fn olMemUnregister | olMemUnregisterWithCodeLoc {
        |device: Handle, address: usize| memory::unpin(Device::get(device)?, address)
    }

    fn olCreateQueue | olCreateQueueWithCodeLoc {
        |device: Handle, out: *mut Handle| Device::get(device).and_then(|device| output(out, || Queue::create(device)))
    }
    fn olDestroyQueue | olDestroyQueueWithCodeLoc {
        |queue: Handle| Queue::destroy(queue)
    }
    fn olSyncQueue | olSyncQueueWithCodeLoc [olxSyncQueue] (call) {
        |queue: Handle| Queue::get(queue)?.synchronize(call)
    }
    fn olLaunchHostFunction | olLaunchHostFunctionWithCodeLoc {
        |queue: Handle, function: Option<HostFunction>, data: usize| Queue::get(queue)?.call(function, data)
    }
    fn olWaitEvents | olWaitEventsWithCodeLoc {
        |queue: Handle, events: *const Handle, count: usize| {
            let queue = Queue::get(queue)?;
            non_null(events.addr(), "the list of events").and_then(|_| queue.wait_for(slice(events, count)))
        }
    }
    fn olCreateEvent | olCreateEventWithCodeLoc {
        |queue: Handle, out: *mut Handle| Queue::get(queue).and_then(|_| output(out, || Queue::create_event(queue)))
    }
    fn olSyncEvent | olSyncEventWithCodeLoc (call) {
        |event: Handle| Event::get(event)?.wait(call)
    }
    fn olDestroyEvent | olDestroyEventWithCodeLoc {
        |event: Handle| Event::remove(event).map(drop)
    }

    fn olIsValidBinary | olIsValidBinaryWithCodeLoc {
        |device: Handle, image: *const u8, len: usize, out: *mut bool| {
            let device = Device::get(device)?;
            output(out, || Ok(programs::suits(device, bytes(image, len, "the image")?)))
        }
    }
    fn olCreateProgram | olCreateProgramWithCodeLoc [olxCreateProgram] (call) {
        |device: Handle, image: *const u8, len: usize, out: *mut Handle| {
            let device = Device::get(device)?;
            output(out, || Program::create(device, bytes(image, len, "the image")?, call))
        }
    }
    fn olDestroyProgram | olDestroyProgramWithCodeLoc [olxDestroyProgram] (call) {
        |program: Handle| Program::destroy(program, call)
    }
    fn olGetSymbol | olGetSymbolWithCodeLoc {
        |program: Handle, name: *const c_char, kind: u32, out: *mut Handle| {
            let program = Program::get(program)?;
            let name = string(name).ok_or_else(|| Code::NullPointer.because("the symbol's name is null"))?;
            output(out, || program.symbol(&name.to_string_lossy(), kind))
        }
    }
    fn olCalculateOptimalOccupancy | olCalculateOptimalOccupancyWithCodeLoc {
        |device: Handle, kernel: Handle, shared_bytes: usize, out: *mut usize| {
            let (device, kernel) = (Device::get(device)?, Symbol::get(kernel)?);
            output(out, || kernel.best_group_size(device, shared_bytes))
        }
    }
    fn olLaunchKernel | olLaunchKernelWithCodeLoc [olxLaunchKernel] (call) {
        |queue: Handle, device: Handle, kernel: Handle, arguments: *const u8, len: usize, sizes: *const LaunchSizes| {
            let (device, kernel) = (Device::get(device)?, Symbol::get(kernel)?);
            let sizes = sizes.as_ref().ok_or_else(|| Code::NullPointer.because("the launch's sizes are null"))?;
            Code::InvalidArgument.unless(len == 0 || !arguments.is_null(), "the arguments have a size but are null")?;
            Code::InvalidSize.unless(len <= programs::MAX_ARGUMENT_BYTES, "the arguments take more than 32 KiB")?;
            kernel.launch(queue, device, slice(arguments, len), sizes, call)
        }
    }

    fn olxTakeLease {
        |device: Handle, out: *mut Handle| output(out, || Lease::take(Device::get(device)?))
    }
    fn [olxGiveBackLease] (call) {
        |lease: Handle| Lease::give_back(lease, call)
    }
    fn [olxMapEnter] (call) {
        |lease: Handle, queue: Handle, items: *mut MapItem, count: usize| {
            Lease::get(lease)?.map(Action::Enter, queue, items, count, call)
        }
    }
    fn [olxMapExit] (call) {
        |lease: Handle, queue: Handle, items: *mut MapItem, count: usize| {
            Lease::get(lease)?.map(Action::Exit, queue, items, count, call)
        }
    }
    fn [olxMapUpdate] (call) {
        |lease: Handle, queue: Handle, items: *mut MapItem, count: usize| {
            Lease::get(lease)?.map(Action::Update, queue, items, count, call)
        }
    }
    fn olxMapFind {
        |lease: Handle, host: usize, bytes: usize, out: *mut usize| output(out, || Lease::get(lease)?.find(host, bytes))
    }

    fn olxCreateRecorder {
        |device: Handle, out: *mut Handle| output(out, || graphs::create_recorder(Device::get(device)?))
    }
    fn olxTakeGraph {
        |recorder: Handle, out: *mut Handle| output(out, || Graph::take(&*Queue::get(recorder)?))
    }
    fn [olxReplayGraph] (call) {
        |graph: Handle, queue: Handle| Graph::get(graph)?.replay(queue, call)
    }
    fn olxDestroyGraph {
        |graph: Handle| Graph::destroy(graph)
    }
}
