//! The arrays that hold a directive's list items, and their map kinds.

mod arrays;
mod kind;

pub use arrays::{ListItem, MapArrays, MapEntry};
pub use kind::{Direction, MapKind, Modifier};
