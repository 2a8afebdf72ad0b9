//! A plugin that adds up the bytes that each variable moves, in any language, and prints them at the end.
//!
//! ```sh
//! cargo build --release --package offload-plugin --example moved
//! offload run --tool target/release/examples/libmoved.so -- PROGRAM
//! ```
#![forbid(unsafe_code)]

use offload_plugin::{Language, Operation, OperationKind, Plugin, Setup};
use std::collections::BTreeMap;
use std::sync::Mutex;

#[derive(Default)]
struct Moved(Mutex<BTreeMap<(Language, &'static str), usize>>);

impl Plugin for Moved {
    fn start(setup: &mut Setup) -> Option<Self> {
        setup.only_operations(&[OperationKind::Upload, OperationKind::Download]);
        Some(Self::default())
    }

    fn operation_begin(&self, copy: &Operation, _token: &mut u64) {
        let name = copy.name.as_str().unwrap_or("unnamed data");
        *self.0.lock().unwrap().entry((copy.device.language, name)).or_default() += copy.bytes;
    }

    fn finish(&self) {
        for ((language, name), bytes) in &*self.0.lock().unwrap() {
            eprintln!("{language} moved {bytes} bytes of {name}");
        }
    }
}

offload_plugin::export!(Moved);
