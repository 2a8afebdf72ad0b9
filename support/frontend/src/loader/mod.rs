//! What the dynamic loader knows: symbols and loaded objects.

mod file;
mod list;
mod lock;
mod mapped_file;
mod object;
pub mod patch;
mod queries;
mod scope;
pub mod unloads;

pub use self::object::Object;
pub use file::Section;
pub use list::{Listing, ObjectCursor, describe, object_at, objects, objects_at};
pub use lock::{Hold, finish_loading, is_waiting_for};
#[expect(deprecated, reason = "they stay available")]
pub use lock::{run_pending, with_lock};
pub use mapped_file::MappedFile;
pub use queries::{generation, has_library, is_in_loaded_object, load_count, read_word};
pub use scope::{Scope, function_at};
