//! What the user wants in the log.

use std::fmt;
use std::str::FromStr;

// Each is the target of its events.
pub(super) const CONSTRUCT: &str = "construct";
pub(super) const COPY: &str = "copy";
pub(super) const LAUNCH: &str = "launch";
pub(super) const MEMORY: &str = "memory";
pub(super) const MAP: &str = "map";
pub(super) const IMAGE: &str = "image";
pub(super) const WAIT: &str = "wait";
pub(super) const DEVICE: &str = "device";

const ALL: [&str; 8] = [CONSTRUCT, COPY, LAUNCH, MEMORY, MAP, IMAGE, WAIT, DEVICE];
const DEFAULT: [&str; 3] = [CONSTRUCT, COPY, LAUNCH];

/// A set of the log's topics. It is displayed as a list that parses to the same set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Topics([bool; ALL.len()]);

impl Topics {
    /// The variable that lists them.
    pub const SETTING: &str = "OFFLOAD_LOG";

    pub(super) fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub(super) fn contains(self, topic: &str) -> bool {
        self.names().any(|name| name == topic)
    }

    fn names(self) -> impl Iterator<Item = &'static str> {
        ALL.into_iter().zip(self.0).filter_map(|(name, is_wanted)| is_wanted.then_some(name))
    }
}

impl FromStr for Topics {
    type Err = UnknownTopic;

    fn from_str(list: &str) -> Result<Self, UnknownTopic> {
        let mut topics = Self::default();
        for word in list.split(|letter: char| letter == ',' || letter.is_whitespace()) {
            let word = word.to_ascii_lowercase();
            let names: &[&str] = match (word.as_str(), frontend::settings::parse_switch(&word)) {
                ("", _) | (_, Some(false)) => &[],
                ("default", _) | (_, Some(true)) => &DEFAULT,
                ("all", _) => &ALL,
                (name, _) if ALL.contains(&name) => &[name],
                _ => return Err(UnknownTopic(word)),
            };
            ALL.iter().zip(&mut topics.0).for_each(|(name, is_wanted)| *is_wanted |= names.contains(name));
        }
        Ok(topics)
    }
}

impl fmt::Display for Topics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.names()).join(","))
    }
}

/// A word in a list of topics that is not one.
#[derive(Debug, PartialEq, Eq)]
pub struct UnknownTopic(String);

impl fmt::Display for UnknownTopic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the log has no topic {:?}; use some of {}, or default or all", self.0, ALL.join(", "))
    }
}

impl std::error::Error for UnknownTopic {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_as_people_type_it() {
        for (typed, meant) in [
            (" Launch, COPY ,,", "copy,launch"),
            ("wait map\r", "map,wait"),
            ("TRUE", "construct,copy,launch"),
            ("default,device", "construct,copy,launch,device"),
            ("all", "construct,copy,launch,memory,map,image,wait,device"),
            ("off", ""),
        ] {
            assert_eq!(typed.parse::<Topics>().unwrap().to_string(), meant);
        }
        assert_eq!("copy,kernels".parse::<Topics>(), Err(UnknownTopic("kernels".into())));
    }
}
