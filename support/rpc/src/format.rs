//! `printf`'s formats. They are parsed here, to learn what to fetch from the GPU, and the host's C library does each
//! conversion.

use crate::error::{Error, Result};
use crate::opcode::Packing;
use std::ffi::{CStr, CString, c_int};

pub(crate) struct Format<'a> {
    pieces: Vec<Piece<'a>>,
    /// The bytes of each argument, by position.
    sizes: Vec<usize>,
}

enum Piece<'a> {
    Text(&'a [u8]),
    Conversion(Conversion),
}

struct Conversion {
    /// For the host's `snprintf`, with `*` for both width and precision.
    specification: CString,
    width: Count,
    precision: Count,
    kind: Kind,
    position: usize,
}

#[derive(Clone, Copy)]
enum Count {
    Fixed(c_int),
    Argument(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Int,
    /// Or a pointer.
    Long,
    /// On both vendors' GPUs, a `long double` is one too.
    Double,
    String,
}

impl<'a> Format<'a> {
    pub(crate) fn parse(format: &'a [u8]) -> Result<Self> {
        let mut parser = Parser { rest: format, sizes: Vec::new(), next_position: 0, max_position: format.len() };
        let mut pieces = Vec::new();
        while !parser.rest.is_empty() {
            pieces.push(parser.piece()?);
        }
        let sizes = parser.sizes.into_iter().collect::<Option<_>>().ok_or(Error::SkippedArgument)?;
        Ok(Self { pieces, sizes })
    }

    /// The offset and size of each argument in the client's `va_list`.
    fn places(&self, packing: Packing) -> impl Iterator<Item = (usize, usize)> {
        self.sizes.iter().scan(0usize, move |end, &size| {
            let start = if packing == Packing::Aligned { end.next_multiple_of(size) } else { *end };
            *end = start + size;
            Some((start, size))
        })
    }

    pub(crate) fn argument_bytes(&self, packing: Packing) -> usize {
        self.places(packing).last().map_or(0, |(start, size)| start + size)
    }

    /// Each argument's bits. Those that `bytes` lacks are zero.
    pub(crate) fn arguments(&self, bytes: &[u8], packing: Packing) -> Vec<u64> {
        let read = |(start, size)| {
            let bytes = bytes.get(start..start + size).unwrap_or_default();
            bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
        };
        self.places(packing).map(read).collect()
    }

    /// The device addresses of the strings that it prints, without null ones.
    pub(crate) fn string_addresses(&self, arguments: &[u64]) -> Vec<u64> {
        let address = |piece: &Piece<'_>| match *piece {
            Piece::Conversion(Conversion { kind: Kind::String, position, .. }) => Some(arguments[position]),
            _ => None,
        };
        self.pieces.iter().filter_map(address).filter(|&address| address != 0).collect()
    }

    /// `strings` are those at [`Self::string_addresses`]. `None` if the C library fails.
    pub(crate) fn print(&self, arguments: &[u64], strings: &[CString]) -> Option<Vec<u8>> {
        let (mut output, mut strings) = (Vec::new(), strings.iter());
        for piece in &self.pieces {
            match piece {
                Piece::Text(text) => output.extend_from_slice(text),
                Piece::Conversion(conversion) => {
                    let has_string = conversion.kind == Kind::String && arguments[conversion.position] != 0;
                    let string = if has_string { strings.next()? } else { c"(null)" };
                    conversion.append(&mut output, arguments, string)?;
                }
            }
        }
        Some(output)
    }
}

impl Conversion {
    fn append(&self, output: &mut Vec<u8>, arguments: &[u64], string: &CStr) -> Option<()> {
        let [width, precision] = [self.width, self.precision].map(|count| match count {
            Count::Fixed(count) => count,
            Count::Argument(position) => arguments[position] as c_int,
        });
        let (format, bits, start) = (self.specification.as_ptr(), arguments[self.position], output.len());
        let mut room = 64;
        loop {
            output.resize(start + room, 0);
            let to = output[start..].as_mut_ptr().cast();
            // SAFETY: there is that much room, and the specification takes two counts and a value of this kind.
            let printed = unsafe {
                match self.kind {
                    Kind::Int => libc::snprintf(to, room, format, width, precision, bits as c_int),
                    Kind::Long => libc::snprintf(to, room, format, width, precision, bits),
                    Kind::Double => libc::snprintf(to, room, format, width, precision, f64::from_bits(bits)),
                    Kind::String => libc::snprintf(to, room, format, width, precision, string.as_ptr()),
                }
            };
            let printed = usize::try_from(printed).ok()?;
            if printed < room {
                output.truncate(start + printed);
                return Some(());
            }
            room = printed + 1;
        }
    }
}

struct Parser<'a> {
    rest: &'a [u8],
    sizes: Vec<Option<usize>>,
    next_position: usize,
    /// A format cannot use more arguments than it has bytes.
    max_position: usize,
}

impl<'a> Parser<'a> {
    fn piece(&mut self) -> Result<Piece<'a>> {
        let start = self.rest;
        if !self.eat(b"%") {
            return Ok(Piece::Text(self.take_while(|byte| byte != b'%')));
        }
        let position = self.position()?;
        let flags = self.take_while(|byte| b"-+ #0'".contains(&byte));
        let width = self.count()?;
        // A negative precision is as good as none.
        let precision = if self.eat(b".") { self.count()? } else { Count::Fixed(-1) };
        let length = self.length();
        let letter = self.rest.split_off_first().copied().unwrap_or(0);
        let text = &start[..start.len() - self.rest.len()];
        let (kind, length) = match (letter, length) {
            (b'%', _) => return Ok(Piece::Text(b"%")),
            (b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'b' | b'B', "l") => (Kind::Long, "l"),
            (b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'b' | b'B' | b'c', _) => (Kind::Int, length),
            (b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A', _) => (Kind::Double, ""),
            (b'p', _) => (Kind::Long, ""),
            (b's', "") => (Kind::String, ""),
            // The client cannot be asked to store, to send a wide string, or for its `errno`.
            (b'n' | b's' | b'S' | b'C' | b'm', _) => return Err(Error::Conversion(text.escape_ascii().to_string())),
            // Both glibc and LLVM's library print an unknown one as it is.
            _ => return Ok(Piece::Text(text)),
        };
        let specification = [b"%", flags, b"*.*", length.as_bytes(), &[letter]].concat();
        let specification = CString::new(specification).expect("no flag or letter is zero");
        let position = self.argument(position, if kind == Kind::Int { 4 } else { 8 });
        Ok(Piece::Conversion(Conversion { specification, width, precision, kind, position }))
    }

    /// The `n$` that is next, if there is one.
    fn position(&mut self) -> Result<Option<usize>> {
        let before = self.rest;
        match self.number() as usize {
            number @ 1.. if self.eat(b"$") => {
                (number <= self.max_position).then_some(Some(number - 1)).ok_or(Error::SkippedArgument)
            }
            _ => {
                self.rest = before;
                Ok(None)
            }
        }
    }

    fn count(&mut self) -> Result<Count> {
        if !self.eat(b"*") {
            return Ok(Count::Fixed(self.number()));
        }
        let position = self.position()?;
        Ok(Count::Argument(self.argument(position, 4)))
    }

    /// The host's modifier for an integer of the same size.
    fn length(&mut self) -> &'static str {
        if self.eat(b"wf") || self.eat(b"w") {
            return match self.number() {
                ..=8 => "hh",
                9..=16 => "h",
                17..=32 => "",
                _ => "l",
            };
        }
        match self.take_while(|byte| b"hlLqjzt".contains(&byte)) {
            b"" => "",
            b"h" => "h",
            b"hh" => "hh",
            _ => "l",
        }
    }

    /// Notes the size of the argument at `position`, or of the next one.
    fn argument(&mut self, position: Option<usize>, size: usize) -> usize {
        let position = position.unwrap_or(self.next_position);
        self.next_position = position + 1;
        self.sizes.resize(self.sizes.len().max(position + 1), None);
        self.sizes[position] = Some(size);
        position
    }

    /// 0 if there are no digits.
    fn number(&mut self) -> c_int {
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        digits.iter().fold(0, |number: c_int, digit| number.saturating_mul(10).saturating_add((digit - b'0').into()))
    }

    fn eat(&mut self, prefix: &[u8]) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, is_taken: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.iter().take_while(|&&byte| is_taken(byte)).count());
        taken
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn printed(format: &str, arguments: &[u64], strings: &[&CStr]) -> String {
        let strings = Vec::from_iter(strings.iter().map(|&string| string.to_owned()));
        String::from_utf8(Format::parse(format.as_bytes()).unwrap().print(arguments, &strings).unwrap()).unwrap()
    }

    #[test]
    fn arguments_are_where_each_vendor_puts_them() {
        let format = Format::parse(b"%c %Lf %*.*s %hhd %zu").unwrap();
        let offsets = |packing| Vec::from_iter(format.places(packing).map(|(start, _)| start));
        assert_eq!(offsets(Packing::Aligned), [0, 8, 16, 20, 24, 32, 40]);
        assert_eq!(offsets(Packing::Packed), [0, 4, 12, 16, 20, 28, 32]);
        assert_eq!([Packing::Aligned, Packing::Packed].map(|packing| format.argument_bytes(packing)), [48, 40]);
    }

    #[test]
    fn positions_and_exact_widths_work_as_in_glibc() {
        assert_eq!(printed("%3$s|%2$*1$d|%2$x", &[5, 255, 1], &[c"last"]), "last|  255|ff");
        assert_eq!(printed("%w8d %w16u %w32d %w64d", &[0x1ff, 0x1_0002, 3, 1 << 40], &[]), "-1 2 3 1099511627776");
    }

    #[test]
    fn odd_formats_print_what_they_can() {
        assert_eq!(printed("%s %s %y %% %5", &[0, 1], &[c"x"]), "(null) x %y % %5");
        assert_eq!(printed("%*d|%.*f", &[-3i32 as u64, 1, u64::MAX, 0.5f64.to_bits()], &[]), "1  |0.500000");
        assert_eq!(printed("%300d", &[7], &[]), format!("{:300}", 7));
    }

    #[test]
    fn what_cannot_be_done_is_refused() {
        for conversion in ["%n", "%hhn", "%-5ls", "%m"] {
            let error = Format::parse(format!("a{conversion}b").as_bytes()).err();
            assert_eq!(error, Some(Error::Conversion(conversion.to_owned())));
        }
        for format in ["%2$d", "%2000000000$d"] {
            assert_eq!(Format::parse(format.as_bytes()).err(), Some(Error::SkippedArgument));
        }
    }

    proptest! {
        #[test]
        fn any_format_prints_with_the_strings_that_it_asked_for(format in "(%[-0 *.$12hlwf]{0,3}[dsfpcy%]?|a){0,8}") {
            if let Ok(format) = Format::parse(format.as_bytes()) {
                let bytes = [1, 0, 0, 0].repeat(format.argument_bytes(Packing::Packed) / 4);
                let arguments = format.arguments(&bytes, Packing::Packed);
                let strings = vec![CString::from(c"s"); format.string_addresses(&arguments).len()];
                prop_assert!(format.print(&arguments, &strings).is_some());
            }
        }
    }
}
