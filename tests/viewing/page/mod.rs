//! The page of `offload report --html`, in a real browser, with its real mouse, keys and touch screen.

mod finding;
mod reading;
mod scenes;
mod selecting;
mod showing;
