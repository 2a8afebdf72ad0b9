//! Numbers in as few bytes as they need: LEB128, after zigzag coding for signed ones.

/// Gives `put` each byte of `value`.
#[inline]
pub fn encode(mut value: u64, mut put: impl FnMut(u8)) {
    while value >= 0x80 {
        put(value as u8 | 0x80);
        value >>= 7;
    }
    put(value as u8);
}

#[inline]
pub(crate) fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline]
pub(crate) fn unzigzag(code: u64) -> i64 {
    (code >> 1) as i64 ^ -((code & 1) as i64)
}

/// The unread part of a chunk or record. Its methods give `None` if the bytes end too soon.
pub(crate) struct Cursor<'a>(pub(crate) &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    fn number(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = *self.0.split_off_first()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    /// A record may leave out its last fields, which are then 0.
    #[inline]
    pub(crate) fn field(&mut self) -> Option<u64> {
        if self.0.is_empty() { Some(0) } else { self.number() }
    }

    #[inline]
    pub(crate) fn signed(&mut self) -> Option<i64> {
        self.field().map(unzigzag)
    }

    /// A field that is stored as its difference from `previous`, which it then replaces.
    #[inline]
    pub(crate) fn relative(&mut self, previous: &mut u64) -> Option<u64> {
        *previous = previous.wrapping_add_signed(self.signed()?);
        Some(*previous)
    }

    pub(crate) fn text(&mut self) -> Option<String> {
        let len = self.field()?;
        Some(String::from_utf8_lossy(self.0.split_off(..usize::try_from(len).ok()?)?).into_owned())
    }

    /// The next record's kind and fields.
    #[inline]
    pub(crate) fn record(&mut self) -> Option<(u64, Self)> {
        let (kind, len) = (self.number()?, self.number()?);
        Some((kind, Self(self.0.split_off(..usize::try_from(len).ok()?)?)))
    }
}
