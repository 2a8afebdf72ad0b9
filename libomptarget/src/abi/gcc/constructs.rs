//! Entry points for `target`, `target data`, `target enter data`, `target exit data`, `target update` and `teams`.

use super::arguments::{DeviceArgument, Flags, Limits};
use super::encounter::Encounter;
use super::region::Header;
use super::{data_regions, names, objects};
use crate::abi::export::libgomp_entry_points;
use crate::host::libgomp::{self, Dependences};
use crate::invocation::{Construct, Mode};
use crate::site::Site;
use gcc_abi::frame::HostFunction;
use gcc_abi::map::MapArrays;
use gcc_abi::names::{Operands, Sort};
use std::ffi::c_uint;

libgomp_entry_points! {
    version "GOMP_4.5";

    fn GOMP_target_ext[caller](
        device: DeviceArgument, function: HostFunction, count: usize, addresses: *mut usize, sizes: *const usize,
        kinds: *const u16, flags: Flags, dependences: Dependences, limits: *const isize,
    ) {
        objects::meet(function as usize);
        // SAFETY: the ABI.
        unsafe {
            let header = Header { function, limits: Limits::decode(limits), mode: flags.mode() };
            let arrays = MapArrays::new(count, addresses, sizes, kinds);
            let operands = Operands::Compute(arrays, function as usize);
            let encounter = Encounter::new(Site::of_call(caller), Construct::Target, device, arrays, operands);
            encounter.target(header, device, dependences);
        }
    }

    fn GOMP_target_data_ext[caller](
        device: DeviceArgument, count: usize, addresses: *mut usize, sizes: *const usize, kinds: *const u16,
    ) {
        objects::meet(caller.return_address());
        // SAFETY: the ABI.
        let arrays = unsafe { MapArrays::new(count, addresses, sizes, kinds) };
        let operands = Operands::Data(arrays, Sort::Region);
        // SAFETY: the ABI.
        let mut encounter = unsafe { Encounter::new(Site::of_call(caller), Construct::EnterData, device, arrays, operands) };
        encounter.run_data(Construct::EnterData, Mode::Blocking);
        encounter.directive.answer(arrays);
        encounter.detach();
        data_regions::push(encounter);
    }

    fn GOMP_target_enter_exit_data[caller](
        device: DeviceArgument, count: usize, addresses: *mut usize, sizes: *const usize, kinds: *const u16,
        flags: Flags, dependences: Dependences,
    ) {
        objects::meet(caller.return_address());
        let construct = if flags.is_exit() { Construct::ExitData } else { Construct::EnterData };
        // SAFETY: the ABI.
        unsafe {
            let arrays = MapArrays::new(count, addresses, sizes, kinds);
            let operands = names::of_standalone(arrays, construct);
            let encounter = Encounter::new(Site::of_call(caller), construct, device, arrays, operands);
            encounter.standalone(construct, flags, dependences);
        }
    }

    fn GOMP_target_update_ext[caller](
        device: DeviceArgument, count: usize, addresses: *mut usize, sizes: *const usize, kinds: *const u16,
        flags: Flags, dependences: Dependences,
    ) {
        objects::meet(caller.return_address());
        // SAFETY: the ABI.
        unsafe {
            let arrays = MapArrays::new(count, addresses, sizes, kinds);
            let operands = names::of_standalone(arrays, Construct::Update);
            let encounter = Encounter::new(Site::of_call(caller), Construct::Update, device, arrays, operands);
            encounter.standalone(Construct::Update, flags, dependences);
        }
    }
}

libgomp_entry_points! {
    version "GOMP_4.0";

    // It is reported at the directive's line. Its own return address is another function's after a tail call.
    fn GOMP_target_end_data() {
        if let Some(encounter) = data_regions::pop() {
            encounter.end_data_region();
        }
    }
}

libgomp_entry_points! {
    version "GOMP_5.1";

    fn GOMP_teams4(least: c_uint, most: c_uint, thread_limit: c_uint, is_first: bool) -> bool {
        libgomp::get().next_team(least, most, thread_limit, is_first)
    }
}
