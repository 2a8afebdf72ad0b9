//! Entry points for the runtime routines in C.

use super::entry::routines;
use crate::async_value::Async;
use crate::async_value::Waits::{All, These};
use crate::device_type::DeviceType;
use crate::prof::{self, Callback};
use crate::routines::memory::{self, Action, CopyEnd, MappedOn};
use crate::routines::{cuda, devices, graphs, waits};
use crate::session::GraphHandle;
use frontend::abi::slice;
use frontend::entry_points;
use std::ffi::{CStr, c_char, c_int};

const SYNC: Async = Async::SYNC;

/// Each returns the device address, which a caller that expects nothing ignores.
macro_rules! data_routines {
    ($($action:expr => $($version:literal $name:ident),* ; $async_version:literal $async_name:ident;)*) => {$(
        $(routines! { version $version; fn $name[site](host: usize, bytes: usize) -> usize {
            // SAFETY: the ABI.
            unsafe { memory::apply(site, $action, host, bytes, SYNC) }
        }})*
        routines! { version $async_version; fn $async_name[site](host: usize, bytes: usize, queue: Async) -> usize {
            // SAFETY: the ABI.
            unsafe { memory::apply(site, $action, host, bytes, queue) }
        }}
    )*};
}

data_routines! {
    Action::COPY_IN => "OACC_2.0" acc_copyin, "OACC_2.0" acc_present_or_copyin, "OACC_2.0.1" acc_pcopyin; "OACC_2.5" acc_copyin_async;
    Action::CREATE => "OACC_2.0" acc_create, "OACC_2.0" acc_present_or_create, "OACC_2.0.1" acc_pcreate; "OACC_2.5" acc_create_async;
    Action::COPY_OUT => "OACC_2.0" acc_copyout; "OACC_2.5" acc_copyout_async;
    Action::COPY_OUT_FINALIZE => "OACC_2.5" acc_copyout_finalize; "OACC_2.5" acc_copyout_finalize_async;
    Action::DELETE => "OACC_2.0" acc_delete; "OACC_2.5" acc_delete_async;
    Action::DELETE_FINALIZE => "OACC_2.5" acc_delete_finalize; "OACC_2.5" acc_delete_finalize_async;
    Action::UPDATE_DEVICE => "OACC_2.0" acc_update_device; "OACC_2.5" acc_update_device_async;
    Action::UPDATE_SELF => "OACC_2.0" acc_update_self; "OACC_2.5" acc_update_self_async;
}

macro_rules! pointer_routines {
    ($($action:expr => $name:ident, $async_name:ident;)*) => {$(routines! {
        version "OACC_2.6";
        fn $name[site](pointer: usize) {
            // SAFETY: the ABI.
            unsafe { memory::apply(site, $action, pointer, 0, SYNC) }.map(drop)
        }
        fn $async_name[site](pointer: usize, queue: Async) {
            // SAFETY: the ABI.
            unsafe { memory::apply(site, $action, pointer, 0, queue) }.map(drop)
        }
    })*};
}

pointer_routines! {
    Action::ATTACH => acc_attach, acc_attach_async;
    Action::DETACH => acc_detach, acc_detach_async;
    Action::DETACH_FINALIZE => acc_detach_finalize, acc_detach_finalize_async;
}

macro_rules! copy_routines {
    ($($to:ident <- $from:ident: $version:literal $name:ident, $async_version:literal $async_name:ident;)*) => {$(
        routines! { version $version; fn $name[site](to: usize, from: usize, bytes: usize) {
            // SAFETY: the ABI.
            unsafe { memory::copy(site, CopyEnd::$to(to), CopyEnd::$from(from), bytes, SYNC) }
        }}
        routines! { version $async_version; fn $async_name[site](to: usize, from: usize, bytes: usize, queue: Async) {
            // SAFETY: the ABI.
            unsafe { memory::copy(site, CopyEnd::$to(to), CopyEnd::$from(from), bytes, queue) }
        }}
    )*};
}

copy_routines! {
    Device <- Host: "OACC_2.0" acc_memcpy_to_device, "OACC_2.5" acc_memcpy_to_device_async;
    Host <- Device: "OACC_2.0" acc_memcpy_from_device, "OACC_2.5" acc_memcpy_from_device_async;
    Device <- Device: "OACC_2.6.1" acc_memcpy_device, "OACC_2.6.1" acc_memcpy_device_async;
}

routines! {
    version "OACC_2.0";
    fn acc_get_num_devices[_](kind: DeviceType) -> c_int { devices::count(kind) }
    fn acc_set_device_type[_](kind: DeviceType) { devices::set_type(kind) }
    fn acc_get_device_type[_]() -> DeviceType { devices::current_type() }
    fn acc_set_device_num[_](number: c_int, kind: DeviceType) { devices::set_number(number, kind) }
    fn acc_get_device_num[_](kind: DeviceType) -> c_int { devices::current_number(kind) }
    fn acc_init[site](kind: DeviceType) { devices::initialize(site, None, kind) }
    fn acc_shutdown[site](kind: DeviceType) { devices::shut_down(site, None, kind) }

    fn acc_async_test[_](queue: Async) -> c_int { waits::is_idle(These(&[queue]), None).map(c_int::from) }
    fn acc_async_test_all[_]() -> c_int { waits::is_idle(All, None).map(c_int::from) }
    fn acc_wait[site](queue: Async) { waits::wait(site, These(&[queue]), SYNC, None) }
    fn acc_wait_async[site](queue: Async, waiting: Async) { waits::wait(site, These(&[queue]), waiting, None) }
    fn acc_wait_all[site]() { waits::wait(site, All, SYNC, None) }
    fn acc_wait_all_async[site](waiting: Async) { waits::wait(site, All, waiting, None) }

    fn acc_get_current_cuda_device[_]() -> *const c_int { cuda::device() }
    fn acc_get_current_cuda_context[_]() -> usize { cuda::context() }
    fn acc_get_cuda_stream[site](queue: Async) -> usize { cuda::stream(site, queue) }
    fn acc_set_cuda_stream[site](queue: Async, stream: usize) -> c_int {
        // SAFETY: the ABI.
        unsafe { cuda::set_stream(site, queue, stream) }
    }

    fn acc_malloc[site](bytes: usize) -> usize { memory::allocate(site, bytes) }
    fn acc_free[site](address: usize) {
        // SAFETY: the ABI.
        unsafe { memory::free(site, address) }
    }
    fn acc_map_data[site](host: usize, address: usize, bytes: usize) {
        // SAFETY: the ABI.
        unsafe { memory::map(site, host, address, bytes) }
    }
    fn acc_unmap_data[site](host: usize) { memory::unmap(site, host) }
    fn acc_deviceptr[site](host: usize) -> usize { memory::device_pointer(site, host) }
    fn acc_hostptr[site](address: usize) -> usize { memory::host_address(site, address) }
    fn acc_is_present[site](host: usize, bytes: usize) -> c_int { Ok(memory::device_address(site, host, bytes)?.is_some().into()) }
}

routines! {
    version "OACC_2.0.1";
    fn acc_async_wait[site](queue: Async) { waits::wait(site, These(&[queue]), SYNC, None) }
    fn acc_async_wait_all[site]() { waits::wait(site, All, SYNC, None) }
}

routines! {
    version "OACC_2.6";
    fn acc_get_property[_](number: c_int, kind: DeviceType, property: c_int) -> usize { devices::property(number, kind, property) }
    fn acc_get_property_string[_](number: c_int, kind: DeviceType, property: c_int) -> *const c_char {
        Ok(devices::property_text(number, kind, property)?.map_or(std::ptr::null(), CStr::as_ptr))
    }
}

routines! {
    version "OACC_3.3";
    fn acc_init_device[site](number: c_int, kind: DeviceType) { devices::initialize(site, Some(number), kind) }
    fn acc_shutdown_device[site](number: c_int, kind: DeviceType) { devices::shut_down(site, Some(number), kind) }
    fn acc_get_default_async[_]() -> Async { Ok(Async::thread_default()) }
    fn acc_set_default_async[_](queue: Async) { queue.make_thread_default() }

    fn acc_async_test_device[_](queue: Async, device: c_int) -> c_int { waits::is_idle(These(&[queue]), Some(device)).map(c_int::from) }
    fn acc_async_test_all_device[_](device: c_int) -> c_int { waits::is_idle(All, Some(device)).map(c_int::from) }
    fn acc_wait_device[site](queue: Async, device: c_int) { waits::wait(site, These(&[queue]), SYNC, Some(device)) }
    fn acc_wait_device_async[site](queue: Async, waiting: Async, device: c_int) { waits::wait(site, These(&[queue]), waiting, Some(device)) }
    fn acc_wait_all_device[site](device: c_int) { waits::wait(site, All, SYNC, Some(device)) }
    fn acc_wait_all_device_async[site](waiting: Async, device: c_int) { waits::wait(site, All, waiting, Some(device)) }
    fn acc_wait_any[site](count: c_int, queues: *const Async) -> c_int {
        // SAFETY: the ABI.
        waits::wait_for_any(site, unsafe { slice(queues, count.max(0) as usize) }, None)
    }
    fn acc_wait_any_device[site](count: c_int, queues: *const Async, device: c_int) -> c_int {
        // SAFETY: the ABI.
        waits::wait_for_any(site, unsafe { slice(queues, count.max(0) as usize) }, Some(device))
    }

    fn acc_memcpy_d2d[site](to: usize, from: usize, bytes: usize, to_device: c_int, from_device: c_int) {
        let (to, from) = (MappedOn { host: to, device: to_device }, MappedOn { host: from, device: from_device });
        memory::copy_between(site, to, from, bytes, SYNC)
    }
    fn acc_memcpy_d2d_async[site](to: usize, from: usize, bytes: usize, to_device: c_int, from_device: c_int, queue: Async) {
        let (to, from) = (MappedOn { host: to, device: to_device }, MappedOn { host: from, device: from_device });
        memory::copy_between(site, to, from, bytes, queue)
    }
}

routines! {
    version "ACCX_1.0";
    fn accx_begin_graph[site](queue: Async) { graphs::begin(site, queue) }
    fn accx_end_graph[site](queue: Async) -> GraphHandle { graphs::end(site, queue) }
    fn accx_replay_graph[site](graph: GraphHandle, queue: Async) {
        // SAFETY: the ABI.
        unsafe { graphs::replay(site, graph, queue) }
    }
    fn accx_destroy_graph[site](graph: GraphHandle) { graphs::destroy(site, graph) }
}

entry_points! {
    version "OACC_2.0";
    fn acc_on_device(kind: DeviceType) -> c_int {
        devices::is_running_on(kind).into()
    }
}

entry_points! {
    version "OACC_2.5.1";
    fn acc_prof_register(event: c_int, callback: Option<Callback>, mode: c_int) {
        prof::register(event, callback, mode);
    }
    fn acc_prof_unregister(event: c_int, callback: Option<Callback>, mode: c_int) {
        prof::unregister(event, callback, mode);
    }
    fn acc_prof_lookup(name: *const c_char) -> usize {
        // SAFETY: the ABI.
        unsafe { prof::lookup(name) }
    }

    // A tool defines this. The linker exports an executable's definition only if a library has one too.
    fn acc_register_library() {}
}
