//! Device work, as data.

use super::module::Function;
use crate::{DeviceId, DevicePtr, Geometry, Place};
use std::any::Any;
use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::OnceLock;

/// One piece of device work, as data, so that it can be run now or kept for later.
pub(crate) enum Command<'a> {
    /// `holes` are sorted offsets at which the destination keeps its bytes.
    Copy {
        to: Place,
        from: Place,
        bytes: usize,
        holes: Cow<'a, [Range<usize>]>,
    },
    Write {
        to: DevicePtr,
        data: Cow<'a, [MaybeUninit<u8>]>,
        holes: Cow<'a, [Range<usize>]>,
    },
    Fill {
        to: DevicePtr,
        value: u8,
        bytes: usize,
    },
    Launch {
        function: Cow<'a, Function>,
        geometry: Geometry,
        arguments: Cow<'a, [usize]>,
    },
}

impl Command<'_> {
    /// Whether it needs nothing but `device`: no host memory, no peer and no spare memory.
    pub(crate) fn stays_on(&self, device: DeviceId) -> bool {
        match *self {
            Self::Copy { to: Place::Device(target, to), from: Place::Device(source, from), bytes, .. } => {
                [target, source] == [device; 2] && to.0.abs_diff(from.0) >= bytes
            }
            Self::Copy { .. } | Self::Write { .. } => false,
            Self::Fill { .. } | Self::Launch { .. } => true,
        }
    }

    /// A copy that borrows nothing.
    pub(crate) fn to_owned(&self) -> Command<'static> {
        match *self {
            Self::Copy { to, from, bytes, ref holes } => {
                Command::Copy { to, from, bytes, holes: holes.to_vec().into() }
            }
            Self::Write { to, ref data, ref holes } => {
                Command::Write { to, data: data.to_vec().into(), holes: holes.to_vec().into() }
            }
            Self::Fill { to, value, bytes } => Command::Fill { to, value, bytes },
            Self::Launch { ref function, geometry, ref arguments } => Command::Launch {
                geometry,
                function: Cow::Owned(Function::clone(function)),
                arguments: arguments.to_vec().into(),
            },
        }
    }
}

/// Commands that are submitted together, again and again.
pub(crate) struct CommandList {
    // Declared first, so that it goes before the modules that it refers to.
    compiled: OnceLock<Option<Box<dyn Any + Send + Sync>>>,
    pub(super) commands: Vec<Command<'static>>,
}

impl CommandList {
    pub(crate) fn new(commands: Vec<Command<'static>>) -> Self {
        Self { compiled: OnceLock::new(), commands }
    }

    /// The back end's own form of the list, which `compile` is asked for once.
    pub(super) fn compiled<T: Any + Send + Sync>(&self, compile: impl FnOnce() -> Option<T>) -> Option<&T> {
        self.compiled.get_or_init(|| compile().map(|compiled| Box::new(compiled) as _)).as_ref()?.downcast_ref()
    }
}

/// The offsets below `bytes` that lie in none of the sorted `holes`.
#[inline]
pub(crate) fn solid_parts(bytes: usize, holes: &[Range<usize>]) -> impl Iterator<Item = Range<usize>> {
    let starts = [0].into_iter().chain(holes.iter().map(|hole| hole.end));
    let ends = holes.iter().map(|hole| hole.start).chain([bytes]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|part| !part.is_empty())
}
