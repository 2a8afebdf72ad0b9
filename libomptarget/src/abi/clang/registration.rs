//! Entry points that set the runtime up, and ask it about itself.

use super::descriptor::{Descriptor, UNIFIED_SHARED_MEMORY};
use super::source::site;
use crate::abi::export::entry_points;
use crate::routines::Routine;
use crate::runtime::Runtime;
use crate::{info, library, loading, ompt, routines};
use std::ffi::c_int;

entry_points! {
    fn __tgt_register_lib(descriptor: Option<&Descriptor>) {
        if let Some(descriptor) = descriptor {
            let address = std::ptr::from_ref(descriptor).addr();
            // SAFETY: the ABI; the registry drops the contents when the descriptor is unregistered.
            library::register(address, unsafe { descriptor.read() }.map_err(Into::into));
            ompt::on_new_code(address);
        }
    }

    fn __tgt_unregister_lib(descriptor: usize) {
        if let Some(closed) = library::unregister(descriptor) {
            loading::unload(&closed);
            // The C library reuses the places of exit handlers only if no live one comes after them.
            library::renew_exit_handler();
        }
    }

    fn __tgt_register_requires(flags: u64) {
        if flags & UNIFIED_SHARED_MEMORY != 0 {
            library::require_shared_memory();
        }
    }

    // The runtime starts at its first use and lasts as long as the process, so there is nothing to count.
    fn __tgt_rtl_init() {}
    fn __tgt_rtl_deinit() {}

    fn __tgt_init_all_rtls[caller]() {
        routines::start_all_devices(Routine { name: "__tgt_init_all_rtls", site: site(caller, None) });
    }

    fn __tgt_register_rpc_callback(callback: Option<llvm_rpc::Callback>) {
        if let Some(callback) = callback {
            // SAFETY: the ABI.
            unsafe { llvm_rpc::register_callback(callback) };
        }
    }

    // It is here for the linker. Device code calls its device's version, and the host's addresses are the host's own.
    fn __llvm_omp_indirect_call_lookup(host: usize) -> usize {
        host
    }

    fn __tgt_get_num_devices() -> c_int {
        Runtime::get().host_number()
    }

    fn __tgt_set_info_flag(flags: u32) {
        info::Topics::from_bits_truncate(flags).make_current();
    }

    fn __tgt_print_device_info[caller](device: i64) -> c_int {
        let routine = Routine { name: "__tgt_print_device_info", site: site(caller, None) };
        routines::print_device(routine, device).is_some().into()
    }

    fn ompx_dump_mapping_tables() {
        for device in Runtime::get().devices() {
            if let Some(lease) = device.lease() {
                info::dump_table(device.number(), lease);
            }
        }
    }
}
