//! gcc's map kinds. Each variant's description names the constant in gcc's `gomp-constants.h`, without `GOMP_MAP_`.

/// Which way a data item is copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// `ALLOC`: neither way.
    None,
    /// `TO`: to the device.
    To,
    /// `FROM`: back to the host.
    From,
    /// `TOFROM`.
    Both,
}

/// The flag bits that a data item can have beside its direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    /// No flag: copy when the item is created or removed.
    None,
    /// `IMPLICIT`: the compiler added the item, and the program has no clause for it.
    Implicit,
    /// `ALWAYS_*`: copy even if the item is present and stays so.
    Always,
    /// `ALWAYS_PRESENT_*`: the same, and the item must be present already.
    AlwaysPresent,
    /// `FORCE_*`. What it forces depends on the directive.
    Force,
}

/// What one entry of the arrays stands for. Unless a variant says otherwise, the entry's address and size are those of
/// the list item's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapKind {
    /// Data to map, unmap or update.
    Data(Direction, Modifier),
    /// `FORCE_PRESENT`: data that must be mapped already.
    Present,
    /// `IF_PRESENT`: data that is used on the device if it is mapped, and is otherwise left on the host.
    IfPresent,
    /// `DEVICE_RESIDENT`: data that only the device uses.
    DeviceResident,
    /// `LINK`: a declared variable of which the device has only a pointer.
    Link,
    /// `RELEASE`: lowers the reference count, without a copy.
    Release,
    /// `DELETE`: clears the reference count, without a copy.
    Delete,

    /// `ZERO_LEN_ARRAY_SECTION`: an address to translate, without any bytes.
    EmptySection,
    /// `DELETE_ZERO_LEN_ARRAY_SECTION`: [`Delete`](Self::Delete) for such an address.
    DeleteEmptySection,

    /// `POINTER`: the address is that of a pointer to the section before it. The size is a bias: how many bytes the
    /// pointer's value lies before that section.
    Pointer,
    /// `ALWAYS_POINTER`: the same, and the device's pointer is set even if it was present.
    AlwaysPointer,
    /// `POINTER_TO_ZERO_LENGTH_ARRAY_SECTION`: the same for a section that need not be mapped.
    PointerToEmptySection,
    /// `ATTACH`: the address is that of a pointer inside mapped data, and the size is a bias.
    Attach,
    /// `ATTACH_ZERO_LENGTH_ARRAY_SECTION`: the same for a section that need not be mapped.
    AttachEmptySection,
    /// `DETACH`: undoes one attachment.
    Detach,
    /// `FORCE_DETACH`: undoes them all.
    DetachAll,

    /// `TO_PSET`: a Fortran descriptor or `class` container. The entries for its pointers follow.
    Descriptor,
    /// `STRUCT`: the address is that of a struct, and the size is how many entries for its members follow.
    Struct,
    /// `STRUCT_UNORD`: the same, with the members in no known order.
    UnorderedStruct,

    /// `FIRSTPRIVATE`: bytes of which the kernel gets a copy of its own.
    Firstprivate,
    /// `FIRSTPRIVATE_INT`: the address is itself the value.
    FirstprivateValue,
    /// `FORCE_DEVICEPTR`: the address is that of a pointer which holds a device address already.
    DevicePointer,
    /// `USE_DEVICE_PTR`: the runtime replaces the address in the array with the device's.
    UseDevicePointer,
    /// `USE_DEVICE_PTR_IF_PRESENT`: the same, but an address that is not mapped stays.
    UseDevicePointerIfPresent,
}

impl MapKind {
    /// Whether it attaches or detaches a pointer, and does nothing else.
    pub const fn is_attachment(self) -> bool {
        matches!(self, Self::Attach | Self::AttachEmptySection | Self::Detach | Self::DetachAll)
    }

    /// Returns `None` for a code that gcc 12 to 16 do not pass to a runtime.
    pub const fn decode(code: u8) -> Option<Self> {
        let direction = [Direction::None, Direction::To, Direction::From, Direction::Both][code as usize & 3];
        Some(match code {
            0x00..=0x03 => Self::Data(direction, Modifier::None),
            0x11..=0x13 => Self::Data(direction, Modifier::Always),
            0x60..=0x63 => Self::Data(direction, Modifier::Implicit),
            0x80..=0x83 => Self::Data(direction, Modifier::Force),
            0x95..=0x97 => Self::Data(direction, Modifier::AlwaysPresent),
            0x04 => Self::Pointer,
            0x05 => Self::Descriptor,
            0x06 => Self::Present,
            0x07 => Self::Delete,
            0x08 => Self::DevicePointer,
            0x09 => Self::DeviceResident,
            0x0a => Self::Link,
            0x0b => Self::IfPresent,
            0x0c => Self::Firstprivate,
            0x0d => Self::FirstprivateValue,
            0x0e => Self::UseDevicePointer,
            0x0f => Self::EmptySection,
            0x10 => Self::UseDevicePointerIfPresent,
            0x17 => Self::Release,
            0x1c => Self::Struct,
            0x1d => Self::AlwaysPointer,
            0x1e => Self::PointerToEmptySection,
            0x1f => Self::DeleteEmptySection,
            0x50 => Self::Attach,
            0x51 => Self::Detach,
            0x52 => Self::AttachEmptySection,
            0x5c => Self::UnorderedStruct,
            0xd1 => Self::DetachAll,
            _ => return None,
        })
    }
}
