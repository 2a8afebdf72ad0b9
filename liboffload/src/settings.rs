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
    proptest::proptest! {
        #[test]
        fn a_size_is_its_number_times_its_unit(number in "[0-9]{0,21}", unit in " ?[kmgtxé]?i?b?") {
            let power = ["", "k", "m", "g", "t"].iter().rposition(|prefix| unit.trim().starts_with(prefix)).unwrap();
            if let Some(bytes) = super::bytes(&format!("{number}{unit}")) {
                assert_eq!(u128::from(bytes), number.parse::<u128>().unwrap() << (10 * power));
            }
        }
    }
}
