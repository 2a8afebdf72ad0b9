//! Names the member that a byte of mapped data belongs to.

use crate::block::BlockInfo;
use crate::callers::is_system_library;
use frontend::{loader, stack};

/// "the pointer", and its name if the calls on this thread's stack have the block's variable in sight.
pub(crate) fn pointer_at(block: &BlockInfo, offset: usize) -> String {
    let name = block.name.as_deref().and_then(|data| {
        let calls = stack::return_addresses().into_iter().map(|address| address.saturating_sub(1));
        let mut own = calls.filter(|&call| loader::object_at(call).is_some_and(|object| !is_system_library(&object)));
        own.find_map(|call| gcc_abi::names::pointer_in(data, block.len(), offset, call))
    });
    name.map_or("the pointer".to_owned(), |name| format!("the pointer '{name}'"))
}
