//! `offload completions` and `offload man-pages`, which are made from the command's own help.

use crate::output;
use anyhow::{Context, Result};
use clap_complete::Shell;
use clap_mangen::Man;
use offload_analysis::output::Kind;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Completions {
    /// The shell that is to read it
    shell: Shell,
}

impl Completions {
    pub(crate) fn text(&self, mut command: clap::Command) -> Result<String> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "offload", &mut script);
        Ok(String::from_utf8(script)?)
    }
}

#[derive(clap::Args)]
pub(crate) struct Pages {
    /// The folder to write them to, such as ~/.local/share/man/man1
    folder: PathBuf,
}

const PAGE: Kind = Kind { name: "a man page of this command", has_start: |text| text.contains("\n.TH offload") };

impl Pages {
    pub(crate) fn write(&self, command: clap::Command) -> Result<()> {
        std::fs::create_dir_all(&self.folder)
            .with_context(|| format!("cannot write the man pages to {}", self.folder.display()))?;
        let mut root = command.disable_help_subcommand(true);
        root.build();
        for page in [&root].into_iter().chain(root.get_subcommands()).cloned().map(Man::new) {
            output::file(&self.folder.join(page.get_filename()), PAGE, |out| Ok(page.render(out)?))?;
        }
        Ok(())
    }
}
