//! What debug information says of a variable's type and declaration.

use crate::kernel_types::type_of;
use frontend::debug_info::Entry;
use gimli::AttributeValue;

/// Damaged debug information may have a cycle.
pub(super) const MAX_DEPTH: usize = 16;

/// `None` unless it is a constant.
pub(super) fn size(ty: Entry<'_>, depth: usize) -> Option<usize> {
    if ty.tag() != gimli::DW_TAG_array_type || depth >= MAX_DEPTH {
        return ty.number(gimli::DW_AT_byte_size).map(|bytes| bytes as usize);
    }
    let is_fortran = ty.unit().root()?.text(gimli::DW_AT_producer)?.starts_with(b"GNU Fortran");
    let bound = |value: AttributeValue<_>| match value {
        AttributeValue::Sdata(signed) => Some(signed),
        other => other.udata_value()?.try_into().ok(),
    };
    ty.children().try_fold(size(type_of(ty)?, depth + 1)?, |bytes, dimension| {
        let lower = dimension.attribute(gimli::DW_AT_lower_bound).map_or(Some(is_fortran.into()), bound)?;
        let extent = bound(dimension.attribute(gimli::DW_AT_upper_bound)?)?.checked_sub(lower)?.checked_add(1)?;
        bytes.checked_mul(extent.try_into().ok()?)
    })
}

/// As `file:line`.
pub(super) fn declared_at(variable: Entry<'_>) -> Option<String> {
    let (owner, AttributeValue::FileIndex(index)) = variable.inherited(gimli::DW_AT_decl_file)? else { return None };
    let unit = owner.unit();
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(index)?;
    let text = |value| Some(unit.attr_string(value).ok()?.to_string_lossy().into_owned());
    let folders =
        [unit.comp_dir.map(|folder| folder.to_string_lossy().into_owned()), file.directory(header).and_then(text)];
    let path = std::path::PathBuf::from_iter(folders.into_iter().flatten()).join(text(file.path_name())?);
    Some(format!("{}:{}", path.display(), variable.number(gimli::DW_AT_decl_line)?))
}
