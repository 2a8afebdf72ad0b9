//! Rules that the source code must follow.

mod dependencies;
mod messages;
