//! What a device says of itself. The figures are those of an H100 and of one die of an MI250.

use crate::settings::SETTINGS;
use crate::status::{NO_DEVICE, Result, Vendor, broken, require};

pub(crate) const MAX_THREADS: u32 = 1024;

/// The index of the device with an ordinal.
pub(crate) fn find(ordinal: i32) -> Result<usize> {
    if SETTINGS.devices.is_empty() {
        return Err(NO_DEVICE.into());
    }
    let index = usize::try_from(ordinal).unwrap_or(usize::MAX);
    require!(index < SETTINGS.devices.len(), INVALID_DEVICE, "there is no device {ordinal}");
    Ok(index)
}

pub(crate) fn architecture(device: usize) -> &'static str {
    &SETTINGS.devices[device]
}

pub(crate) fn name(device: usize) -> String {
    format!("Double of {}", architecture(device))
}

pub(crate) fn uuid(device: usize) -> [u8; 16] {
    let mut uuid = *b"d0b1ed0b1ed0b1e0";
    uuid[15] += device as u8;
    uuid
}

/// Major and minor. For AMD they are the digits of the name before the last, so gfx908 and gfx90a look alike.
pub(crate) fn capability(device: usize) -> (u32, u32) {
    let name = architecture(device).split(':').next().unwrap_or_default();
    let digits = name.strip_prefix("sm_").or_else(|| name.get(3..name.len() - 1));
    let number = digits.and_then(|digits| digits.parse::<u32>().ok());
    let number = number.unwrap_or_else(|| crate::status::die(&format!("{name} is not like sm_90 or gfx90a")));
    (number / 10, number % 10)
}

pub(crate) fn processors() -> i32 {
    let (attribute, usual) = if SETTINGS.is_cuda() { (16, 132) } else { (63, 104) };
    SETTINGS.attributes.get(&attribute).copied().unwrap_or(usual)
}

pub(crate) fn max_block() -> [u32; 3] {
    [MAX_THREADS, MAX_THREADS, if SETTINGS.is_cuda() { 64 } else { MAX_THREADS }]
}

pub(crate) fn max_grid() -> [u32; 3] {
    [i32::MAX as u32, 65535, 65535]
}

/// The shared memory that a block may use without asking, and after asking.
pub(crate) fn shared_memory() -> (u32, u32) {
    if SETTINGS.is_cuda() { (48 << 10, 227 << 10) } else { (64 << 10, 64 << 10) }
}

/// Whether kernels and copies may take any host address for a device's.
pub(crate) fn reaches_pageable_memory() -> bool {
    SETTINGS.attributes.get(if SETTINGS.is_cuda() { &88 } else { &65 }) == Some(&1)
}

pub(crate) fn attribute(device: usize, number: i32) -> Result<i32> {
    let (major, minor) = capability(device);
    let (block, grid) = (max_block().map(|size| size as i32), max_grid().map(|size| size as i32));
    let is_wave_64 = SETTINGS.vendor == Vendor::Hip && major < 10;
    // The numbers in `CUdevice_attribute` and in `hipDeviceAttribute_t`; -1 where a vendor has none.
    let known = [
        (1, 56, MAX_THREADS as i32),
        (2, 26, block[0]),
        (3, 27, block[1]),
        (4, 28, block[2]),
        (5, 29, grid[0]),
        (6, 30, grid[1]),
        (7, 31, grid[2]),
        (8, 74, shared_memory().0 as i32),
        (9, 83, 65536),                             // constant memory
        (10, 87, if is_wave_64 { 64 } else { 32 }), // warp size
        (11, 58, i32::MAX),                         // pitch
        (32, 0, 1),                                 // ECC
        (36, 60, 2_600_000),                        // memory clock in kHz
        (37, 59, 5120),                             // memory bus in bits
        (38, 19, 50 << 20),                         // L2 cache
        (84, 17, 0),                                // on a board with others
        (90, 7, 1),                                 // preemption
        (95, 10, 1),                                // cooperative launches
        (12, 71, 65536),                            // registers of a block
        (13, 5, 1_700_000),                         // clock in kHz
        (14, 81, 512),                              // alignment of textures
        (15, 12, 1),                                // overlaps copies and kernels
        (16, 63, processors()),
        (17, 18, 0),                  // kernels time out
        (18, 16, 0),                  // integrated
        (19, 3, 1),                   // maps host memory
        (20, 6, 0),                   // compute mode
        (31, 8, 1),                   // concurrent kernels
        (33, 67, 16 + device as i32), // PCI bus
        (34, 68, 0),                  // PCI device
        (39, 57, 2048),               // threads of a processor
        (40, 2, 3),                   // copy engines
        (41, 85, 1),                  // unified addressing
        (50, 69, 0),                  // PCI domain
        (75, 23, major as i32),
        (76, 61, minor as i32),
        (81, 10002, shared_memory().1 as i32), // shared memory of a processor
        (82, 72, 65536),                       // registers of a processor
        (83, 24, 1),                           // managed memory
        (88, 65, 0),                           // pageable memory access
        (89, 9, 1),                            // concurrent managed access
        (91, 4, 1),                            // registered memory has its host address
        (97, 75, shared_memory().1 as i32),
        (99, -1, 1),                                                    // registers host memory
        (100, 66, 0),                                                   // uses the host's page tables
        (106, 25, 32),                                                  // blocks of a processor
        (115, 88, 1),                                                   // memory pools
        (-1, 10000, 1_000_000),                                         // clock of instructions in kHz
        (-1, if SETTINGS.version.0 >= 6 { 10017 } else { -1 }, 25_000), // wall clock in kHz
    ];
    let found = known.iter().find(|(cuda, hip, _)| number == *if SETTINGS.is_cuda() { cuda } else { hip });
    let value = SETTINGS.attributes.get(&number).copied().or(found.map(|found| found.2));
    value.ok_or_else(|| broken!(INVALID_VALUE, "the double has no device attribute {number}"))
}
