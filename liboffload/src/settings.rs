//! Reads environment variables, in the way that all front ends do.

use crate::{Error, Result};

/// `parse` gets the value in lower case, without surrounding spaces. An empty value is none.
pub fn read<T>(name: &'static str, expected: &str, parse: fn(&str) -> Option<T>) -> Result<Option<T>> {
    let value = std::env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
    match value.trim().to_ascii_lowercase().as_str() {
        "" => Ok(None),
        plain => parse(plain).map(Some).ok_or_else(|| Error::BadSetting { name, value, expected: expected.to_owned() }),
    }
}

/// A size in lower case, such as `4096`, `512m` or `2 gib`. The units are powers of 1024.
pub fn bytes(text: &str) -> Option<u64> {
    let (digits, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
    let power = match unit.trim_start().as_bytes() {
        b"" | b"b" => 0,
        [prefix] | [prefix, b'b'] | [prefix, b'i', b'b'] => 1 + b"kmgt".iter().position(|known| known == prefix)?,
        _ => return None,
    };
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}

#[cfg(test)]
mod fuzz {
    use super::bytes;
    use proptest::prelude::*;

    fn number() -> impl Strategy<Value = u64> {
        (any::<u64>(), 0..64u32).prop_map(|(bits, shift)| bits >> shift)
    }

    proptest! {
        #[test]
        fn a_written_size_is_read_back_unless_it_overflows(
            number in number(),
            space in " ?",
            power in 0..5usize,
            suffix in "(b|ib)?",
        ) {
            let suffix = if power == 0 { suffix.trim_start_matches('i') } else { &suffix };
            let text = format!("{number}{space}{}{suffix}", ["", "k", "m", "g", "t"][power]);
            prop_assert_eq!(bytes(&text), u64::try_from(u128::from(number) << (10 * power)).ok(), "{}", text);
        }

        #[test]
        fn other_text_is_refused(text in "[kmgt]?b?|[0-9]{1,5} ?(ib|[xé]i?b?|[kmgt]i|[kmgt]bb)|-[0-9]+|[1-9][0-9]{20}") {
            prop_assert_eq!(bytes(&text), None);
        }
    }
}
