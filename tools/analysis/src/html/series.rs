//! Long lists of numbers for the page. As JSON, a million events would take many times the space.

use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;

/// Entries that each have a time, stored as its difference from the one before, and then some more numbers.
#[derive(Default, Serialize)]
pub(super) struct Series {
    count: u64,
    /// LEB128.
    #[serde(serialize_with = "as_base64")]
    numbers: Vec<u8>,
    #[serde(skip)]
    last_time: u64,
}

impl Series {
    pub(super) fn push<const N: usize>(&mut self, time: u64, numbers: [u64; N]) {
        let step = time.saturating_sub(self.last_time);
        (self.count, self.last_time) = (self.count + 1, self.last_time + step);
        for number in [step].into_iter().chain(numbers) {
            offload_trace::varint::encode(number, |byte| self.numbers.push(byte));
        }
    }
}

fn as_base64<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&Base64Display::new(bytes, &STANDARD))
}
