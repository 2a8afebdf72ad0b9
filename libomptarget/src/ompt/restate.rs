//! How the other dialects' data operations differ from the complete one's.

use super::dialect::Dialect;
use super::operation::{TargetOperation, Translator};
use super::record::Data;
use crate::omp_tools::DataOperation;
use liboffload::Operation;
use std::ffi::c_int;
use std::sync::Mutex;

/// LLVM fills host memory and copies that, so a memset is a copy whose source a tool may read. This is that source.
#[derive(Default)]
pub(super) struct FillSource(Mutex<Vec<u8>>);

impl FillSource {
    /// It lasts until the call ends. `None` if the host has no room for it.
    fn address(&self, value: u8, bytes: usize) -> Option<usize> {
        let mut source = self.0.lock().ok()?;
        if source.len() != bytes || source.first() != Some(&value) {
            source.clear();
            source.try_reserve_exact(bytes).ok()?;
            source.resize(bytes, value);
        }
        Some(source.as_ptr().expose_provenance())
    }
}

impl Translator {
    /// `None` for an operation that has no event in `dialect`.
    #[inline(never)]
    pub(super) fn translate_into<'a>(
        &self,
        dialect: Dialect,
        operation: &Operation<'a>,
        fill_source: &FillSource,
    ) -> Option<TargetOperation<'a>> {
        let complete = self.translate(operation)?;
        let TargetOperation::Data(what, data) = complete else { return Some(complete) };
        match dialect {
            Dialect::Complete => Some(complete),
            Dialect::OpenMp6 => self.as_openmp_6(operation, what, data),
            Dialect::Llvm | Dialect::Rocm => as_llvm(operation, what, data, fill_source),
        }
    }

    fn as_openmp_6<'a>(
        &self,
        operation: &Operation<'a>,
        what: DataOperation,
        data: Data,
    ) -> Option<TargetOperation<'a>> {
        let (what, data) = match *operation {
            Operation::Copy { .. } if self.is_in_rectangle() => return None,
            Operation::Copy { .. } => (DataOperation::Transfer, data),
            // The device's address has moved to the second place.
            Operation::Release { host, .. } => {
                let (from, from_device) = (host.unwrap_or(0), self.host_number);
                (what, Data { from, from_device, to: data.from, to_device: data.from_device, ..data })
            }
            _ => (what, data),
        };
        Some(TargetOperation::Data(what, Data { kind: self.kind(what), ..data }))
    }
}

fn as_llvm<'a>(
    operation: &Operation<'a>,
    what: DataOperation,
    data: Data,
    fill_source: &FillSource,
) -> Option<TargetOperation<'a>> {
    let (what, data) = match *operation {
        Operation::Release { .. } => (what, Data { bytes: 0, ..data }),
        Operation::Disassociate { .. } => (what, Data { to: 0, bytes: 0, ..data }),
        Operation::Fill { value, bytes, .. } => {
            (DataOperation::ToDevice, Data { from: fill_source.address(value, bytes)?, ..data })
        }
        _ => (what, data),
    };
    Some(TargetOperation::Data(what, Data { kind: what as c_int, ..data }))
}
