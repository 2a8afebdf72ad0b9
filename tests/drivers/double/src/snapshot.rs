//! The log's record of a launch: all that the kernel could see of what the host runtime prepared.

use crate::objects::{Launch, Module};
use crate::state::State;
use crate::status::Result;
use crate::{arena, log};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// The kernel through which a host runtime runs a cubin's constructors, and that for its destructors.
const CONSTRUCTORS: &str = "nvptx$device$init";
const DESTRUCTORS: &str = "nvptx$device$fini";
/// The record has at most this much of the memory that an argument points to.
const MAX_LOGGED_BYTES: usize = 256;
/// Up to clang 22 it is 48.
const KERNEL_ENVIRONMENT_23_BYTES: usize = 40;

pub(crate) fn before(state: &mut State, launch: &Launch) -> Result<Value> {
    let context = state.contexts.get(launch.context)?;
    let (device, [stack, _, heap]) = (context.device, context.limits);
    let (name, words) = (launch.kernel.name.as_str(), launch.words());
    let view = View { state, module: &state.modules.0[&launch.module] };
    let mut record = json!({
        "launch": name, "device": device, "stream": launch.stream,
        "grid": launch.shape.grid, "block": launch.shape.block, "shared_memory": launch.shape.shared_memory,
        "stack": stack, "heap": heap, "arguments": words, "before": pointees(state, launch),
        "device_environment": view.device_environment(),
    });
    match name {
        CONSTRUCTORS => record["functions"] = json!(view.functions("__init_array")),
        DESTRUCTORS => record["functions"] = json!(view.functions("__fini_array")),
        _ if view.module.globals.contains_key("gomp_global_icv") => record["libgomp"] = view.libgomp(launch),
        _ => {
            if let Some(kernel) = view.module.globals.get(&format!("{name}_kernel_environment")) {
                let reduction = kernel.start as u64 + 20;
                record["launch_environment"] = json!(match kernel.len() {
                    KERNEL_ENVIRONMENT_23_BYTES =>
                        view.launch_environment_23(reduction, words.last(), launch.shape.grid[0]),
                    _ => view.launch_environment(reduction, words.first()),
                });
            }
        }
    }
    Ok(record)
}

pub(crate) fn after(state: &State, launch: &Launch, mut record: Value) -> Value {
    record["after"] = pointees(state, launch);
    record
}

/// For each argument, the start of the device memory that it points to, or null.
fn pointees(state: &State, launch: &Launch) -> Value {
    launch
        .words()
        .into_iter()
        .map(|word| {
            json!(rest_of_block(state, word).map(|bytes| log::hex(&bytes[..bytes.len().min(MAX_LOGGED_BYTES)])))
        })
        .collect()
}

fn rest_of_block(state: &State, address: u64) -> Option<&[u8]> {
    let address = address as usize;
    let end = state.block_at(address)?.range.end;
    // SAFETY: the range is in a live block, which stays so while the state is borrowed. Only a kernel of
    // another stream can be writing it, and then the record is stale.
    Some(unsafe { std::slice::from_raw_parts(arena::reach(address), end - address) })
}

/// Reads the structures of clang's and gcc's device runtimes.
struct View<'a> {
    state: &'a State,
    module: &'a Module,
}

impl View<'_> {
    fn word(&self, address: u64) -> Option<u64> {
        rest_of_block(self.state, address)?.first_chunk().copied().map(u64::from_le_bytes)
    }

    fn halves(&self, address: u64) -> Option<(u64, u64)> {
        self.word(address).map(|word| (word & u64::from(u32::MAX), word >> 32))
    }

    fn global(&self, name: &str) -> Option<u64> {
        self.module.globals.get(name).map(|range| range.start as u64)
    }

    /// The name of the device function whose address is stored at `place`.
    fn function(&self, place: u64) -> Option<&str> {
        let address = self.word(place)? as usize;
        let interpreted = self.module.ptx.as_ref().and_then(|module| module.function_at(address as u64));
        let listed = || self.state.code.get(&address).map(String::as_str);
        interpreted.or_else(listed).or_else(|| self.module.twin.as_ref()?.name_at(address))
    }

    fn functions(&self, array: &str) -> Option<Vec<Option<&str>>> {
        let bound = |suffix| self.word(self.global(&format!("{array}_{suffix}"))?);
        Some((bound("start")?..bound("end")?).step_by(8).take(1024).map(|place| self.function(place)).collect())
    }

    fn device_environment(&self) -> Option<Value> {
        let start = self.global("__omp_rtl_device_environment")?;
        let ((debug, devices), (number, dynamic_memory)) = (self.halves(start)?, self.halves(start + 8)?);
        let (table, size) = (self.word(start + 24)?, self.word(start + 32)?);
        let entries = || (0..size.min(1024)).map(|index| table.wrapping_add(16 * index));
        // The table is searched by host address, which differs from run to run.
        let mut indirect: Vec<_> = entries().map(|entry| self.function(entry + 8)).collect();
        indirect.sort();
        Some(json!({
            "debug": debug, "devices": devices, "number": number, "dynamic_memory": dynamic_memory,
            "clock": self.word(start + 16), "parallelism": self.word(start + 40),
            "indirect": indirect, "indirect_is_sorted": entries().map(|entry| self.word(entry)).is_sorted(),
        }))
    }

    fn libgomp(&self, launch: &Launch) -> Value {
        let settings = self.global("__gomp_additional_icvs").or_else(|| self.global("__gomp_device_num"));
        let settings = settings.and_then(|address| rest_of_block(self.state, address)).unwrap_or_default();
        let settings = Vec::from_iter(settings.as_chunks().0.iter().map(|&bytes| i32::from_le_bytes(bytes)));
        let has_room = |start, bytes| rest_of_block(self.state, start).is_some_and(|room| room.len() as u64 >= bytes);
        let has_stacks = match launch.words()[..] {
            [_, stacks, each] => has_room(stacks, each * u64::from(launch.shape.grid[0] * launch.shape.block[1])),
            // Constructors get the top of one.
            [top] => has_room(top.wrapping_sub(128 << 10), 128 << 10),
            _ => false,
        };
        json!({
            "settings": settings, "has_stacks": has_stacks, "indirect": self.indirect_functions(),
            "seconds_per_tick": self.global("__nvptx_clocktick").and_then(|tick| self.word(tick)).map(f64::from_bits),
        })
    }

    /// The host's address for each function in gcc's table, by name. The hash table has a header, and empty entries.
    fn indirect_functions(&self) -> Option<BTreeMap<&str, u64>> {
        let table = |name| self.word(self.global(name)?).filter(|&address| address != 0);
        let entries = match table("__gomp_indirect_addr_hmap") {
            Some(table) => Vec::from_iter((table + 32..).step_by(16).take(self.word(table)? as usize)),
            None => {
                let entries = (table("__gomp_indirect_addr_map")?..).step_by(16);
                entries.take_while(|&entry| self.word(entry).is_some_and(|host| host != 0)).collect()
            }
        };
        Some(entries.into_iter().filter_map(|entry| Some((self.function(entry + 8)?, self.word(entry)?))).collect())
    }

    /// How much device memory there is from the pointer at `place` on.
    fn room_behind(&self, place: u64) -> u64 {
        self.word(place).and_then(|buffer| rest_of_block(self.state, buffer)).map_or(0, <[u8]>::len) as u64
    }

    /// `reduction` is the place in the kernel's environment that describes its reduction.
    fn launch_environment(&self, reduction: u64, argument: Option<&u64>) -> Option<Value> {
        let (size, length) = self.halves(reduction)?;
        Some(json!({
            "counters": self.halves(*argument?)?,
            "reduction_bytes": size * length,
            "reduction_fits": self.room_behind(argument? + 8) >= size * length,
        }))
    }

    fn launch_environment_23(&self, reduction: u64, argument: Option<&u64>, teams: u32) -> Option<Value> {
        let (start, reduction_bytes) = (*argument?, self.halves(reduction)?.0 * u64::from(teams));
        let (buffer, (teams_done, group_bytes)) = (self.word(start)?, self.halves(start + 16)?);
        let fallback = self.word(start + 24)? as u8;
        let is_apart = self.word(start + 8)?.abs_diff(buffer) >= reduction_bytes;
        Some(json!({
            "teams_done": teams_done,
            "reduction_bytes": reduction_bytes,
            "reduction_fits": self.room_behind(start) >= reduction_bytes,
            "group_bytes": group_bytes,
            "fallback": fallback,
            "fallback_fits": fallback != 2 || is_apart && self.room_behind(start + 8) >= group_bytes * u64::from(teams),
        }))
    }
}
