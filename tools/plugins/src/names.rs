//! The program's names, as the plugins show them.

use frontend::sync::{Mutex, lock_to_give};
use host_process::on_large_stack;
use offload_plugin::{Device, Location, OperationKind, Text};
use std::collections::BTreeMap;

/// A kernel as its source has it, or a variable. `None` if it has no name.
pub(crate) fn subject(kind: OperationKind, name: Text) -> Option<&'static str> {
    if kind == OperationKind::Launch { kernel(name) } else { name.as_str() }
}

fn kernel(symbol: Text) -> Option<&'static str> {
    static KNOWN: Mutex<BTreeMap<&str, &str>> = Mutex::new(BTreeMap::new());
    let symbol = symbol.as_str()?;
    let known = lock_to_give(&KNOWN).get(symbol).copied();
    known.or_else(|| {
        // Demangling recurses, and the caller may be on a fiber's stack.
        let name = on_large_stack(|| offload_words::symbol(symbol)).unwrap_or_else(|| symbol.to_owned());
        Some(*lock_to_give(&KNOWN).entry(symbol).or_insert_with(|| name.leak()))
    })
}

/// `file:line` without the file's folder, or else an object and an offset.
pub(crate) fn place(location: &Location) -> &'static str {
    let text = location.text.as_str().unwrap_or_default();
    text.rsplit_once('/').map_or(text, |(_, place)| place)
}

/// Such as `0(cpu)`. The number alone is not enough, since OpenACC numbers each kind from 0.
pub(crate) fn device(device: &Device) -> impl std::fmt::Display {
    std::fmt::from_fn(|f| write!(f, "{}({})", device.number, device.kind))
}

/// Text that cannot control a terminal or begin a line. It is cut short so that a line fits in one write to a pipe.
pub(crate) fn shown(text: &str) -> String {
    const MAX_BYTES: usize = 1000;
    let mut shown = offload_words::printable(text);
    if shown.len() > MAX_BYTES {
        shown.truncate(shown.floor_char_boundary(MAX_BYTES));
        shown.push_str("...");
    }
    shown
}
