//! Reads a double's log.

use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::Path;

pub(crate) struct Log(Vec<Value>);

impl Log {
    /// There is no file if the driver was never called.
    pub(crate) fn read(path: &Path) -> Self {
        let text = if path.exists() { std::fs::read_to_string(path).unwrap() } else { String::new() };
        Self(text.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
    }

    pub(crate) fn calls(&self) -> Vec<&str> {
        self.0.iter().filter_map(|record| record["call"].as_str()).collect()
    }

    /// The calls after each mark of `calls.h` that has a name, up to the next.
    pub(crate) fn marked_calls(&self) -> impl Iterator<Item = (&str, Vec<&str>)> {
        self.0.chunk_by(|_, next| next["mark"].is_null()).filter_map(|records| {
            let name = records[0]["mark"].as_str().filter(|name| !name.is_empty())?;
            Some((name, records.iter().filter_map(|record| record["call"].as_str()).collect()))
        })
    }

    pub(crate) fn count(&self, function: &str) -> usize {
        self.calls().into_iter().filter(|name| name.trim_end_matches("_v2") == function).count()
    }

    pub(crate) fn launches(&self) -> Vec<&Value> {
        self.0.iter().filter(|record| record["launch"].is_string()).collect()
    }

    /// Those that had launches: `Default`, `Blocking` or `NonBlocking`.
    pub(crate) fn kinds_of_streams(&self) -> BTreeSet<&str> {
        let creation = |launch: &Value| self.0.iter().find(|record| record["new_stream"] == launch["stream"]).unwrap();
        self.launches().into_iter().map(|launch| creation(launch)["kind"].as_str().unwrap()).collect()
    }

    /// Whether the driver's exit handler has run.
    pub(crate) fn has_ended(&self) -> bool {
        self.0.iter().any(|record| record["ended"] == true)
    }

    pub(crate) fn copies(&self) -> Vec<&Value> {
        self.0.iter().filter(|record| record["copy"].is_u64()).collect()
    }

    /// The launches without what may differ between two right runs: addresses, streams, and stale memory.
    ///
    /// A runtime may cut many objects from one allocation, so the double does not know their sizes. An argument's
    /// `input` is therefore as much of its memory as was uploaded there since the previous launch, and its `output` as
    /// much as is downloaded before the next.
    pub(crate) fn comparable_launches(&self) -> Vec<Value> {
        let between: Vec<_> = self.0.split(|record| record["launch"].is_string()).collect();
        let describe = |(launch, around): (&Value, &[&[Value]])| {
            let mut launch = launch.as_object().unwrap().clone();
            launch.remove("stream");
            let [arguments, before, after] = ["arguments", "before", "after"].map(|key| launch.remove(key).unwrap());
            for (index, word) in arguments.as_array().unwrap().iter().enumerate() {
                // The launch environment has a field of its own.
                if index == 0 && launch.get("launch_environment").is_some_and(Value::is_object) {
                    continue;
                }
                let sizes = (copied(around[0], ["target", "to"], word), copied(around[1], ["source", "from"], word));
                let argument = match (before[index].as_str(), after[index].as_str()) {
                    (Some(before), Some(after)) if sizes != (0, 0) => {
                        json!({"input": contents(before, sizes.0), "output": contents(after, sizes.1)})
                    }
                    _ => address_kind(word.as_u64().unwrap()).map_or_else(|| word.clone(), Value::from),
                };
                launch.insert(format!("argument {index}"), argument);
            }
            Value::Object(launch)
        };
        self.launches().into_iter().zip(between.windows(2)).map(describe).collect()
    }
}

/// How many bytes from `address` on were the `end` of a copy among `records`, if that is in device memory.
fn copied(records: &[Value], [end, kind]: [&str; 2], address: &Value) -> usize {
    let copies = records.iter().filter(|record| record[kind] == "device" || record[kind] == "global");
    let mut ranges: Vec<_> = copies.filter_map(|copy| Some((copy[end].as_u64()?, copy["copy"].as_u64()?))).collect();
    ranges.sort_unstable();
    let address = address.as_u64().unwrap();
    let extend = |reached: u64, (start, size)| if start <= reached { reached.max(start + size) } else { reached };
    (ranges.into_iter().fold(address, extend) - address) as usize
}

/// The first `size` bytes of `hex`, with each pointer's kind in place of its value.
fn contents(hex: &str, size: usize) -> String {
    let word = |digits: &[u8]| {
        let digits = str::from_utf8(digits).unwrap();
        let value = u64::from_str_radix(digits, 16).unwrap().swap_bytes();
        address_kind(value).filter(|_| digits.len() == 16).unwrap_or(digits).to_owned()
    };
    hex.as_bytes()[..hex.len().min(2 * size)].chunks(16).map(word).collect::<Vec<_>>().join(" ")
}

fn address_kind(word: u64) -> Option<&'static str> {
    match word >> 40 {
        0x20..0x24 | 0x30..0x34 => Some("device"),
        0x55..0x80 => Some("host"),
        _ => None,
    }
}
