//! Which compiler a command is, and which version.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::{Command, Stdio};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Family {
    Clang,
    Flang,
    /// gcc or g++.
    Gcc,
    Gfortran,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Compiler {
    pub(super) family: Family,
    /// The major version, if the compiler or its name gives one.
    pub(super) version: Option<u32>,
}

impl Family {
    /// The versions whose encodings the runtime knows.
    pub(super) fn supported(self) -> RangeInclusive<u32> {
        match self {
            Self::Clang => 19..=23,
            Self::Flang => 22..=22,
            Self::Gcc | Self::Gfortran => 12..=16,
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Clang => "clang",
            Self::Flang => "flang",
            Self::Gcc => "gcc",
            Self::Gfortran => "gfortran",
        })
    }
}

impl Compiler {
    /// Asks the command, since `cc` and `mpif90` may be any compiler. For one that is not installed, its name must do.
    pub(super) fn identify(command: &Path) -> Option<Self> {
        let answer = Command::new(command).arg("--version").env("LC_ALL", "C").stdin(Stdio::null()).output();
        let by_banner = answer.ok().and_then(|answer| Self::from_banner(&String::from_utf8_lossy(&answer.stdout)));
        by_banner.or_else(|| Self::from_name(&command.file_name()?.to_string_lossy()))
    }

    fn from_banner(banner: &str) -> Option<Self> {
        let first_line = banner.lines().next()?;
        for (words, family) in [("clang version ", Family::Clang), ("flang version ", Family::Flang)] {
            if let Some((_, version)) = first_line.split_once(words) {
                return Some(Self { family, version: leading_number(version) });
            }
        }
        // gcc's is `NAME (PACKAGE) VERSION`, and may go on with a date and more brackets.
        let version = first_line.split(") ").skip(1).find_map(leading_number)?;
        let family = if first_line.starts_with("GNU Fortran") { Family::Gfortran } else { Family::Gcc };
        // Every GNU program has such a banner, but the others go on with the name of their licence.
        banner.contains("This is free software; see the source").then_some(Self { family, version: Some(version) })
    }

    fn from_name(name: &str) -> Option<Self> {
        const NAMES: [(&str, Family); 5] = [
            ("clang", Family::Clang),
            ("flang", Family::Flang),
            ("gfortran", Family::Gfortran),
            ("gcc", Family::Gcc),
            ("g++", Family::Gcc),
        ];
        let (_, family) = NAMES.into_iter().find(|(part, _)| name.contains(part))?;
        Some(Self { family, version: name.rsplit_once('-').and_then(|(_, suffix)| leading_number(suffix)) })
    }
}

fn leading_number(text: &str) -> Option<u32> {
    text.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::{Compiler, Family};

    fn known(family: Family, version: u32) -> Option<Compiler> {
        Some(Compiler { family, version: Some(version) })
    }

    #[test]
    fn banners_give_family_and_version() {
        let gnu = |line| Compiler::from_banner(&format!("{line}\nThis is free software; see the source for copying"));
        assert_eq!(gnu("cc (Debian 12.2.0-14+deb12u1) 12.2.0"), known(Family::Gcc, 12));
        assert_eq!(gnu("g++ (GCC) 14.2.1 20240801 (Red Hat 14.2.1-1)"), known(Family::Gcc, 14));
        assert_eq!(gnu("GNU Fortran (SUSE Linux (x)) 16.0.1 (experimental)"), known(Family::Gfortran, 16));
        assert_eq!(Compiler::from_banner("AMD clang version 19.0.0git (roc-6.4.0 25133)"), known(Family::Clang, 19));
        assert_eq!(Compiler::from_banner("Debian flang version 22.1.8 (1~deb12u1)"), known(Family::Flang, 22));
        assert_eq!(Compiler::from_banner("ifx (IFX) 2025.0.4 20241205\nCopyright (C) Intel Corporation."), None);
        assert_eq!(Compiler::from_banner("cat (GNU coreutils) 9.1\nThis is free software: you are free"), None);
    }

    #[test]
    fn names_give_a_version_only_as_a_suffix() {
        assert_eq!(Compiler::from_name("x86_64-linux-gnu-gfortran-15"), known(Family::Gfortran, 15));
        assert_eq!(Compiler::from_name("clang++-23"), known(Family::Clang, 23));
        assert_eq!(Compiler::from_name("x86_64-linux-gnu-g++"), Some(Compiler { family: Family::Gcc, version: None }));
        assert_eq!(Compiler::from_name("icx"), None);
    }
}
