//! The conversions of `printf`, as glibc prints them. The driver hands each one to the host's C library.

use super::Result;
use crate::syntax::{Class, Type};

/// No width or precision makes more output than the driver's buffer has room for.
const MOST_BYTES: usize = 1 << 20;

pub(super) trait Arguments {
    /// The next argument, which has this size.
    fn take(&mut self, bytes: u8) -> Result<u64>;

    fn string(&mut self, address: u64, most: usize) -> Result<Vec<u8>>;
}

struct Conversion<'a> {
    flags: &'a [u8],
    /// Negative to pad on the right.
    width: isize,
    precision: Option<usize>,
    /// Of an integer.
    bits: u32,
    letter: u8,
}

pub(super) fn print(mut format: &[u8], arguments: &mut impl Arguments) -> Result<Vec<u8>> {
    let mut output = Vec::new();
    loop {
        output.extend(take_while(&mut format, |byte| byte != b'%'));
        let start = format;
        if format.split_off_first().is_none() {
            return Ok(output);
        }
        let text = Conversion::read(&mut format, arguments)?.print(arguments)?;
        output.extend(text.as_deref().unwrap_or(&start[..start.len() - format.len()]));
    }
}

fn take_while<'a>(text: &mut &'a [u8], is_wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    text.split_off(..text.iter().take_while(|byte| is_wanted(**byte)).count()).unwrap_or_default()
}

fn number(format: &mut &[u8], arguments: &mut impl Arguments) -> Result<isize> {
    let most = MOST_BYTES as isize;
    if let Some(rest) = format.strip_prefix(b"*") {
        *format = rest;
        return Ok((arguments.take(4)? as i32 as isize).clamp(-most, most));
    }
    let digits = take_while(format, |byte| byte.is_ascii_digit());
    Ok(digits.iter().fold(0, |number, digit| (number * 10 + isize::from(digit - b'0')).min(most)))
}

impl<'a> Conversion<'a> {
    fn read(format: &mut &'a [u8], arguments: &mut impl Arguments) -> Result<Self> {
        let flags = take_while(format, |byte| b"-+ #0".contains(&byte));
        let width = number(format, arguments)?;
        let has_precision = !take_while(format, |byte| byte == b'.').is_empty();
        let precision = if has_precision { number(format, arguments)?.try_into().ok() } else { None };
        let bits = match take_while(format, |byte| b"hlLjzt".contains(&byte)) {
            b"" => 32,
            b"h" => 16,
            b"hh" => 8,
            _ => 64,
        };
        let width = if flags.contains(&b'-') { -width.abs() } else { width };
        Ok(Self { flags, width, precision, bits, letter: format.split_off_first().copied().unwrap_or(0) })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    /// `None` if the letter means nothing.
    fn print(&self, arguments: &mut impl Arguments) -> Result<Option<Vec<u8>>> {
        let mut text = match self.letter {
            b'%' => return Ok(Some(b"%".into())),
            b'c' => vec![arguments.take(4)? as u8],
            b's' => {
                arguments.take(8).and_then(|address| arguments.string(address, self.precision.unwrap_or(usize::MAX)))?
            }
            b'p' => match arguments.take(8)? {
                0 => b"(nil)".into(),
                address => format!("{address:#x}").into(),
            },
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                self.integer(arguments.take(if self.bits == 64 { 8 } else { 4 })?).into()
            }
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
                self.float(f64::from_bits(arguments.take(8)?)).into()
            }
            _ => return Ok(None),
        };
        if self.letter.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        let padding = vec![b' '; self.width.unsigned_abs().saturating_sub(text.len())];
        Ok(Some(if self.width < 0 { [text, padding] } else { [padding, text] }.concat()))
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        let signs = [(is_negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")];
        signs.into_iter().find_map(|(applies, sign)| applies.then_some(sign)).unwrap_or_default()
    }

    /// How many digits the flag `0` asks for after `prefix`.
    fn zero_filled_width(&self, prefix: &str) -> usize {
        if self.has(b'0') { (self.width.max(0) as usize).saturating_sub(prefix.len()) } else { 0 }
    }

    fn integer(&self, bits: u64) -> String {
        let class = if matches!(self.letter, b'd' | b'i') { Class::Signed } else { Class::Unsigned };
        let value = Type { class, bits: self.bits }.integer(bits);
        let (prefix, digits) = match self.letter {
            b'o' if self.has(b'#') && value != 0 => ("", format!("0{value:o}")),
            b'o' => ("", format!("{value:o}")),
            b'x' | b'X' => (if self.has(b'#') && value != 0 { "0x" } else { "" }, format!("{value:x}")),
            b'u' => ("", value.to_string()),
            _ => (self.sign(value < 0), value.abs().to_string()),
        };
        let digits = if value == 0 && self.precision == Some(0) { "" } else { &digits };
        zero_filled(prefix, digits, self.precision.unwrap_or_else(|| self.zero_filled_width(prefix)))
    }

    fn float(&self, value: f64) -> String {
        let (mut prefix, value) = (self.sign(value.is_sign_negative()).to_owned(), value.abs());
        if !value.is_finite() {
            return prefix + if value.is_nan() { "nan" } else { "inf" };
        }
        // A double has no more digits than this, and Rust prints no more than 65,535.
        let precision = self.precision.unwrap_or(6).min(1100);
        let (mut digits, exponent) = match self.letter.to_ascii_lowercase() {
            b'f' => (format!("{value:.precision$}"), String::new()),
            b'e' => with_exponent(scientific(value, precision)),
            b'g' => self.general(value, precision.max(1)),
            _ => {
                prefix += "0x";
                hexadecimal(value, self.precision)
            }
        };
        if self.has(b'#') && !digits.contains('.') {
            digits.push('.');
        }
        zero_filled(&prefix, &(digits + &exponent), self.zero_filled_width(&prefix))
    }

    fn general(&self, value: f64, significant: usize) -> (String, String) {
        let (digits, exponent) = match scientific(value, significant - 1) {
            (_, power) if (-4..significant as isize).contains(&power) => {
                (format!("{value:.0$}", (significant as isize - 1 - power) as usize), String::new())
            }
            other => with_exponent(other),
        };
        (if self.has(b'#') { digits } else { trimmed(&digits) }, exponent)
    }
}

fn zero_filled(prefix: &str, digits: &str, width: usize) -> String {
    [prefix, &"0".repeat(width.saturating_sub(digits.len())), digits].concat()
}

fn trimmed(digits: &str) -> String {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }.into()
}

fn scientific(value: f64, precision: usize) -> (String, isize) {
    let text = format!("{value:.precision$e}");
    let (digits, power) = text.split_once('e').unwrap_or_default();
    (digits.into(), power.parse().unwrap_or(0))
}

fn with_exponent((digits, power): (String, isize)) -> (String, String) {
    (digits, format!("e{power:+03}"))
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    let (biased, fraction) = ((value.to_bits() >> 52) as i32, value.to_bits() & ((1 << 52) - 1));
    let power = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    let unit = (1_u64 << (4 * (13 - precision.unwrap_or(13).min(13)))) as f64;
    let rounded = (((u64::from(biased != 0) << 52 | fraction) as f64 / unit).round_ties_even() * unit) as u64;
    let digits = format!("{:x}.{:013x}", rounded >> 52, rounded & ((1 << 52) - 1));
    let digits = match precision {
        None | Some(0) => trimmed(&digits),
        Some(precision) => digits.chars().chain(std::iter::repeat('0')).take(precision + 2).collect(),
    };
    (digits, format!("p{power:+}"))
}
