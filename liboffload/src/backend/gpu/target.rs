//! Which GPUs an image is built for.

use crate::ImageFormat;
use object::elf;
use std::fmt;

/// A cubin says where its flags have the SM version through the ELF header's ABI version.
pub(super) const FIRST_CUDA_13_ABI: u8 = 8;
/// A code object's metadata has this at the start of a MessagePack string. The triple's last part follows, which may be
/// empty, and then a hyphen and the target.
const AMD_TRIPLE: &[u8] = b"amdgcn-amd-amdhsa-";

/// The processors that run each generic target's code, as LLVM's AMDGPUUsage lists them. Their names do not tell.
const AMD_GENERIC: [(&str, &[&str]); 6] = [
    ("gfx9-generic", &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    ("gfx9-4-generic", &["gfx942", "gfx950"]),
    ("gfx10-1-generic", &["gfx1010", "gfx1011", "gfx1012", "gfx1013"]),
    ("gfx10-3-generic", &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
    ("gfx11-generic", &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"]),
    ("gfx12-generic", &["gfx1200", "gfx1201"]),
];

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Target {
    Cubin(u32),
    Ptx(u32),
    /// A name such as `gfx90a:xnack+`.
    Amd(String),
}

impl Target {
    /// `None` if the image does not say, which leaves it to the driver.
    pub(super) fn of(image: &[u8]) -> Option<Self> {
        let after = |mark: &[u8]| Some(image.windows(mark.len()).position(|window| window == mark)? + mark.len());
        match ImageFormat::of(image) {
            ImageFormat::Elf(elf::EM_CUDA) => {
                let flags = image.get(48..50)?;
                Some(Self::Cubin(flags[usize::from(image[8] >= FIRST_CUDA_13_ABI)].into()))
            }
            ImageFormat::Ptx => {
                let rest = &image[after(b".target")?..];
                let digits = rest.trim_ascii_start().strip_prefix(b"sm_")?;
                let digits = digits.split(|byte| !byte.is_ascii_digit()).next()?;
                Some(Self::Ptx(str::from_utf8(digits).ok()?.parse().ok()?))
            }
            ImageFormat::Elf(elf::EM_AMDGPU) => {
                let start = after(AMD_TRIPLE)?;
                let string = start - AMD_TRIPLE.len();
                // The length is in the byte before the string, of which a short one uses the low five bits.
                let len = match *image.get(string.checked_sub(2)?..string)? {
                    [0xd9, len] => len,
                    [_, tag @ 0xa0..=0xbf] => tag & 0x1f,
                    _ => return None,
                };
                let (_, target) = str::from_utf8(image.get(start..string + usize::from(len))?).ok()?.split_once('-')?;
                Some(Self::Amd(target.to_owned()))
            }
            _ => None,
        }
    }

    /// How well it suits a GPU of this architecture, more being better; `None` if it does not run there.
    pub(super) fn fit(&self, architecture: &str) -> Option<u32> {
        /// Machine code needs no compiling when it is loaded.
        const COMPILED: u32 = 1 << 16;
        let version = || architecture.strip_prefix("sm_")?.parse::<u32>().ok();
        match *self {
            Self::Cubin(own) => version().filter(|&gpu| own / 10 == gpu / 10 && own <= gpu).map(|_| COMPILED + own),
            Self::Ptx(own) => version().filter(|&gpu| own <= gpu).map(|_| own),
            Self::Amd(ref own) => amd_fit(own, architecture),
        }
    }
}

fn amd_fit(image: &str, gpu: &str) -> Option<u32> {
    let (mut wanted, mut offered) = (image.split(':'), gpu.split(':'));
    let (own, processor) = (wanted.next()?, offered.next()?);
    // The name ends in a question mark if the driver has given only its first digits.
    let may_be = |name: &str| processor.strip_suffix('?').map_or(name == processor, |start| name.starts_with(start));
    let rank = match AMD_GENERIC.iter().find(|(generic, _)| *generic == own) {
        Some((_, members)) => members.iter().any(|member| may_be(member)).then_some(1),
        None if own == processor => Some(2),
        // One that is newer than the table is left to the driver, if nothing else fits.
        None if own.ends_with("-generic") => processor.starts_with(own.split('-').next()?).then_some(0),
        None => may_be(own).then_some(1),
    };
    let contradicts = |feature: &str| {
        let name = feature.trim_end_matches(['+', '-']);
        offered.clone().any(|actual| actual != feature && actual.starts_with(name))
    };
    rank.filter(|_| !wanted.any(contradicts))
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cubin(version) | Self::Ptx(version) => write!(f, "sm_{version}"),
            Self::Amd(name) => f.write_str(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(machine: u16, abi: u8, flags: u16) -> Vec<u8> {
        let mut image = b"\x7fELF\x02\x01".to_vec();
        image.resize(64, 0);
        image[8] = abi;
        image[18..20].copy_from_slice(&machine.to_le_bytes());
        image[48..50].copy_from_slice(&flags.to_le_bytes());
        image
    }

    #[test]
    fn an_image_names_its_target() {
        let amd = |string: &[u8]| Target::of(&[&header(elf::EM_AMDGPU, 3, 0), string].concat());
        assert_eq!(Target::of(&header(elf::EM_CUDA, 7, 0x055a)), Some(Target::Cubin(90)));
        assert_eq!(Target::of(&header(elf::EM_CUDA, 8, 0x6404)), Some(Target::Cubin(100)));
        assert_eq!(Target::of(b"// x\n.version 6.0\n.target\tsm_35, debug\n"), Some(Target::Ptx(35)));
        assert_eq!(amd(b"\xb9amdgcn-amd-amdhsa--gfx90a\xae"), Some(Target::Amd("gfx90a".into())));
        assert_eq!(amd(b"\xd9\x20amdgcn-amd-amdhsa--gfx90a:xnack+\xae"), Some(Target::Amd("gfx90a:xnack+".into())));
        let with_environment = amd(b"\xd9\x26amdgcn-amd-amdhsa-unknown-gfx9-generic\xae");
        assert_eq!(with_environment, Some(Target::Amd("gfx9-generic".into())));
        assert_eq!(amd(b"\xb9amdgcn-amd-amdhsa--gf"), None);
    }

    #[test]
    fn a_generic_target_runs_only_on_the_processors_that_llvm_lists() {
        let runs_on = |own: &str, gpus: [&str; 4]| gpus.map(|gpu| Target::Amd(own.into()).fit(gpu).is_some());
        assert_eq!(runs_on("gfx9-generic", ["gfx906", "gfx908", "gfx90a", "gfx942"]), [true, false, false, false]);
        assert_eq!(runs_on("gfx9-4-generic", ["gfx942", "gfx950", "gfx95?", "gfx90a"]), [true, true, true, false]);
        assert_eq!(runs_on("gfx12-generic", ["gfx1200", "gfx1201", "gfx1250", "gfx1100"]), [true, true, false, false]);
        assert_eq!(runs_on("gfx13-generic", ["gfx1300", "gfx1310", "gfx1200", "gfx90a"]), [true, true, false, false]);
    }

    #[test]
    fn the_closest_target_fits_best() {
        let [exact, older, text] = [Target::Cubin(86), Target::Cubin(80), Target::Ptx(86)].map(|own| own.fit("sm_86"));
        assert!(exact > older && older > text && text.is_some());
        assert_eq!([Target::Cubin(89), Target::Cubin(75), Target::Ptx(90)].map(|own| own.fit("sm_86")), [None; 3]);

        let fit = |own: &str| Target::Amd(own.into()).fit("gfx1030:xnack-");
        assert!(fit("gfx1030:xnack-") > fit("gfx10-3-generic") && fit("gfx10-3-generic").is_some());
        assert_eq!(["gfx1030:xnack+", "gfx1031", "gfx11-generic"].map(fit), [None; 3]);
    }
}

#[cfg(test)]
mod fuzz {
    use super::*;

    proptest::proptest! {
        #[test]
        fn any_target_that_is_read_fits_itself(
            machine in proptest::sample::select(&[elf::EM_CUDA, elf::EM_AMDGPU, 0][..]),
            len in 0..50usize,
            tag: [u8; 2],
            text in "(\\.version 1\n)?(\\.target[ \t]?sm_|amdgcn-amd-amdhsa--)?(gfx)?[0-9a-c:+?é-]{0,12}",
        ) {
            let mut image = [&b"\x7fELF\x02\x01"[..], &[0; 12], &machine.to_le_bytes(), &vec![tag[0]; len], &tag].concat();
            image.truncate(if machine == 0 { 0 } else { image.len() });
            image.extend(text.as_bytes());
            if let Some(target) = Target::of(&image) {
                _ = target.fit(&text);
                assert!(matches!(target, Target::Amd(_)) || target.fit(&target.to_string()).is_some());
            }
        }
    }
}
