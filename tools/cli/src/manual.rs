//! `offload completions` and `offload man-pages`, which are made from the command's own help.

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Completions {
    /// The shell that is to read it
    shell: Shell,
}

impl Completions {
    pub(crate) fn text(&self) -> Result<String> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Command::command(), "offload", &mut script);
        Ok(String::from_utf8(script)?)
    }
}

#[derive(clap::Args)]
pub(crate) struct Pages {
    /// The folder to write them to, such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl Pages {
    pub(crate) fn write(&self) -> Result<()> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(crate::Command::command(), &self.folder))
            .with_context(|| format!("cannot write the man pages to {}", self.folder.display()))
    }
}
