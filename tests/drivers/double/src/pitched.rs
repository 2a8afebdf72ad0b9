//! Copies of planes of rows, which both vendors describe with a struct.

use crate::copy::{End, When, copy};
use crate::device;
use crate::objects::Handle;
use crate::settings::SETTINGS;
use crate::state::Locked;
use crate::status::{Result, broken, require};

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub(crate) struct CudaCopy {
    source: CudaSide,
    destination: CudaSide,
    extent: [usize; 3],
}

#[repr(C)]
struct CudaSide {
    origin: [usize; 3],
    level: usize,
    memory_type: u32,
    host: usize,
    device: usize,
    array: usize,
    reserved: usize,
    pitch: usize,
    height: usize,
}

/// `hipMemcpy3DParms`.
#[repr(C)]
pub(crate) struct HipCopy {
    source: HipSide,
    destination: HipSide,
    extent: [usize; 3],
    pub(crate) kind: u32,
}

#[repr(C)]
struct HipSide {
    array: usize,
    origin: [usize; 3],
    pointer: usize,
    pitch: usize,
    _width: usize,
    height: usize,
}

/// The destination or the source.
struct Side {
    end: End,
    origin: [usize; 3],
    pitch: usize,
    height: usize,
}

impl Side {
    fn row(&self, y: usize, z: usize) -> End {
        let [first_x, first_y, first_z] = self.origin;
        self.end.offset(((first_z + z) * self.height + first_y + y) * self.pitch + first_x)
    }
}

impl CudaCopy {
    pub(crate) fn run(&self, state: &mut Locked, stream: Handle) -> Result {
        let side = |&CudaSide { origin, level, memory_type, host, device, array, reserved, pitch, height }: &_| {
            require!([level, array, reserved] == [0; 3], INVALID_VALUE, "a field that must be 0 is not");
            let end = match memory_type {
                1 => End::Host(host),
                2 => End::Device(device),
                4 => End::Unified(device),
                _ => return Err(broken!(INVALID_VALUE, "the double has no memory of type {memory_type}")),
            };
            Ok(Side { end, origin, pitch, height })
        };
        copy_rows(state, [side(&self.destination)?, side(&self.source)?], self.extent, stream)
    }
}

impl HipCopy {
    /// `ends` says what the destination and the source are.
    pub(crate) fn run(
        &self,
        state: &mut Locked,
        ends: impl FnOnce(usize, usize) -> Result<(End, End)>,
        stream: Handle,
    ) -> Result {
        let Self { source, destination, .. } = self;
        require!([source.array, destination.array] == [0; 2], INVALID_VALUE, "the double has no arrays");
        let side = |end, &HipSide { origin, pitch, height, .. }: &_| Side { end, origin, pitch, height };
        let (to, from) = ends(destination.pointer, source.pointer)?;
        copy_rows(state, [side(to, destination), side(from, source)], self.extent, stream)
    }
}

/// Each row becomes a copy of its own on the stream.
fn copy_rows(state: &mut Locked, sides: [Side; 2], [width, height, depth]: [usize; 3], stream: Handle) -> Result {
    let own_stream = state.stream_for_work(stream)?;
    if width * height * depth == 0 {
        return Ok(());
    }
    let max_pitch = device::attribute(0, if SETTINGS.is_cuda() { 11 } else { 58 })? as usize;
    for side @ &Side { origin: [x, y, _], pitch, .. } in &sides {
        require!(pitch <= max_pitch, INVALID_VALUE, "the pitch {pitch} is above the limit of {max_pitch}");
        require!(x + width <= pitch, INVALID_VALUE, "rows of {width} bytes exceed the pitch {pitch}");
        require!(y + height <= side.height, INVALID_VALUE, "{height} rows exceed a plane of {}", side.height);
        // All must be in one block.
        state.place(side.row(0, 0), ((depth - 1) * side.height + height - 1) * pitch + width, own_stream)?;
    }
    let [to, from] = sides;
    let mut rows = (0..depth).flat_map(|z| (0..height).map(move |y| (y, z)));
    rows.try_for_each(|(y, z)| copy(state, to.row(y, z), from.row(y, z), width, When::On(stream)))
}
