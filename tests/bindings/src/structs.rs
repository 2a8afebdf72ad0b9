//! Each struct has its fields where its header does.

use crate::table::{CudaCopy3d, HipCopy3d};
use std::mem::offset_of;

macro_rules! same_layout {
    ($ours:ty, $theirs:ty: $($($field:ident).+ => $($theirs_field:ident).+,)*) => {
        assert_eq!(size_of::<$ours>(), size_of::<$theirs>());
        $(assert_eq!(offset_of!($ours, $($field).+), offset_of!($theirs, $($theirs_field).+), stringify!($($field).+));)*
    };
}

#[test]
fn cudas_copy_of_rows_is_as_in_its_header() {
    same_layout! { CudaCopy3d, cust::sys::CUDA_MEMCPY3D:
        from.position => srcXInBytes,
        from.level_of_detail => srcLOD,
        from.memory => srcMemoryType,
        from.host => srcHost,
        from.device => srcDevice,
        from.array => srcArray,
        from.reserved => reserved0,
        from.pitch => srcPitch,
        from.height => srcHeight,
        to.position => dstXInBytes,
        to.height => dstHeight,
        width => WidthInBytes,
        height => Height,
        depth => Depth,
    }
}

#[test]
fn hips_copy_of_rows_is_as_in_its_header() {
    same_layout! { HipCopy3d, hip_runtime_sys::hipMemcpy3DParms:
        from.array => srcArray,
        from.position => srcPos,
        from.address => srcPtr.ptr,
        from.pitch => srcPtr.pitch,
        from.width => srcPtr.xsize,
        from.height => srcPtr.ysize,
        to.array => dstArray,
        to.height => dstPtr.ysize,
        width => extent.width,
        height => extent.height,
        depth => extent.depth,
        kind => kind,
    }
}
