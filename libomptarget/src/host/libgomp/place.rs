//! Which device a task runs on, and its default device.
//!
//! The threads and tasks of a region must know their device, and they inherit nothing but OpenMP's settings. So both
//! numbers are kept in the host runtime's `default-device-var`, whose routines this library stands in front of.

use super::symbols::Gomp;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};

/// `omp_default_device` in gcc's header.
pub(crate) const DEFAULT_DEVICE: c_int = -5;

/// Marks a setting that has the place in bits 16 to 29, and the default device in the low half. It is positive, since
/// libgomp 12 turns a negative one into 0.
const PACKED: c_int = 1 << 30;

/// Until this is set, no thread is in a region, and the host runtime need not be asked.
static HAS_RUN_A_REGION: AtomicBool = AtomicBool::new(false);

/// Where code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Host,
    /// In a region on the device with this number.
    Device(c_int),
}

impl Place {
    /// That of the calling task.
    #[inline]
    pub(crate) fn current() -> Self {
        if HAS_RUN_A_REGION.load(Ordering::Relaxed) { super::get().whereabouts().place } else { Self::Host }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Whereabouts {
    pub(crate) place: Place,
    pub(crate) default_device: c_int,
}

impl Whereabouts {
    /// A plain number stays plain, so that libomp's own constructs and libgomp's can read it.
    #[inline]
    fn pack(self) -> c_int {
        let place = match self.place {
            Place::Host if (0..PACKED).contains(&self.default_device) => return self.default_device,
            Place::Host => 0,
            Place::Device(number) => number + 1,
        };
        let default_device = self.default_device.clamp(i16::MIN.into(), i16::MAX.into());
        PACKED | place << 16 | default_device & 0xffff
    }

    #[inline]
    fn unpack(setting: c_int) -> Self {
        if setting < PACKED {
            return Self { place: Place::Host, default_device: setting };
        }
        let place = match (setting & !PACKED) >> 16 {
            0 => Place::Host,
            place => Place::Device(place - 1),
        };
        Self { place, default_device: (setting as i16).into() }
    }
}

impl Gomp {
    /// Those of the calling task.
    #[inline]
    pub(crate) fn whereabouts(&self) -> Whereabouts {
        match (self.get_default_device)() {
            // Where offloading is mandatory and libgomp has no device of its own, it starts with an invalid one.
            ..-1 if !self.is_libomp() && std::env::var_os("OMP_DEFAULT_DEVICE").is_none() => {
                self.set_whereabouts(Whereabouts::unpack(0));
                Whereabouts::unpack(0)
            }
            setting => Whereabouts::unpack(setting),
        }
    }

    #[inline]
    pub(super) fn set_whereabouts(&self, whereabouts: Whereabouts) {
        if whereabouts.place != Place::Host && !HAS_RUN_A_REGION.load(Ordering::Relaxed) {
            HAS_RUN_A_REGION.store(true, Ordering::Relaxed);
        }
        (self.set_default_device)(whereabouts.pack());
    }

    /// `omp_set_default_device`.
    pub(crate) fn choose_default_device(&self, number: c_int) {
        match Place::current() {
            // clang's constructs read libomp's setting, and libomp takes any number.
            Place::Host if self.is_libomp() && number < PACKED => (self.set_default_device)(number),
            place => self.set_whereabouts(Whereabouts { place, default_device: number }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_and_default_device_comes_back_from_a_setting_that_is_not_negative() {
        for place in [Place::Host, Place::Device(0), Place::Device(127)] {
            for default_device in [0, 3, -1, -4, 32_767] {
                let whereabouts = Whereabouts { place, default_device };
                assert!(whereabouts.pack() >= 0);
                assert_eq!(Whereabouts::unpack(whereabouts.pack()), whereabouts);
            }
        }
        let huge = Whereabouts { place: Place::Host, default_device: c_int::MAX };
        assert_eq!(Whereabouts::unpack(huge.pack()), Whereabouts { default_device: 32_767, ..huge });
    }
}
