//! Tells tools and plugins of gcc's code for a CPU or isolated device. It has no image, so the object that has its regions stands for one.

use crate::device::Device;
use crate::ompt;
use frontend::loader::{self, patch};
use frontend::plugin::host;
use frontend::sync::{Mutex, lock};
use liboffload::{HostRange, ImageId};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CString, c_int};

/// By the device's number, and the object's first address and name.
static ANNOUNCED: Mutex<BTreeMap<(c_int, usize, CString), ImageId>> = Mutex::new(BTreeMap::new());

/// Raises an unload for each object that has gone since the last time, and a load for each that has come.
pub(super) fn announce(device: &'static Device) {
    if device.gpu().is_some() || !(ompt::has_tools() || host::is_heard(host::Language::OpenMp)) {
        return;
    }
    let objects = patch::objects_importing(b"GOMP_target_ext\0");
    let key = |object: &loader::Object| (device.number(), object.extent().start(), object.name().to_owned());
    let loaded = BTreeSet::from_iter(objects.iter().map(key));
    let mut announced = lock(&ANNOUNCED);
    let gone = Vec::from_iter(announced.extract_if(.., |key, _| key.0 == device.number() && !loaded.contains(key)));
    let mut new: Vec<(ImageId, HostRange)> = Vec::new();
    for object in &objects {
        announced.entry(key(object)).or_insert_with(|| new.push_mut((ImageId::unique(), object.extent())).0);
    }
    drop(announced);
    for (_, image) in gone {
        ompt::announce_unload(device, image);
        device.plugins.announce_unload(image);
    }
    for (image, extent) in new {
        ompt::announce_load(device, image, extent);
        device.plugins.announce_load(image, extent);
    }
}
