//! Preloads the library that tells the checker the sizes of the program's heap blocks.

use crate::libdir;
use anyhow::Result;
use std::process::Command;

const PRELOAD: &str = "LD_PRELOAD";

/// It comes after the user's libraries, so that one of them that wraps `malloc` still reaches it.
pub(super) fn track(command: &mut Command) -> Result<()> {
    let earlier = command.get_envs().find_map(|(name, value)| value.filter(|_| name == PRELOAD));
    let mut list = earlier.unwrap_or_default().to_owned();
    list.push(":");
    list.push(libdir::prepare()?.join(libdir::HEAP));
    command.env(PRELOAD, list);
    Ok(())
}
