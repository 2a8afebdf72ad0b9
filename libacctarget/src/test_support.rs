//! Random compute constructs, for the tests that compare a fast path with the general one.

use crate::async_value::Async;
use crate::call::{Call, CallRequest, Target};
use crate::clause::{Clause, Kind, Motion};
use crate::device::Devices;
use crate::prof::Construct;
use gcc_abi::map::ListItem;
use gcc_abi::source::Site;
use proptest::prelude::*;
use proptest::sample::select;

const WORD: usize = size_of::<usize>();
/// The size of a `class` container for an array of rank 1.
const CONTAINER_BYTES: usize = 9 * WORD;

/// One list item.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    kind: usize,
    size: usize,
    alignment: usize,
    /// Whether its bytes are those of a `class` container, and not zeros.
    is_container: bool,
}

const KINDS: [Kind; 9] = [
    Kind::Data(Motion::NONE),
    Kind::Data(Motion::IN),
    Kind::Data(Motion::OUT),
    Kind::Data(Motion::BOTH),
    Kind::Present,
    Kind::NoCreate,
    Kind::Private,
    Kind::Pointer,
    Kind::Descriptor,
];

/// The list items of one construct. Sizes lie on both sides of each limit that a fast path has.
pub(crate) fn shapes() -> impl Strategy<Value = Vec<Shape>> {
    let size = select(&[8, 16, 24, 32, 40, 64, CONTAINER_BYTES, CONTAINER_BYTES, 256][..]);
    let shape = (0..KINDS.len(), size, select(&[4, 8, 8, 16][..]), any::<bool>());
    let shape = shape.prop_map(|(kind, size, alignment, is_container)| Shape { kind, size, alignment, is_container });
    prop::collection::vec(shape, 0..6)
}

/// Runs `test` inside a blocking compute construct on a CPU device, with a clause on memory of its own for each shape.
pub(crate) fn with_construct(shapes: &[Shape], test: impl FnOnce(&Call<'_>, Target<'_>, &[Clause])) {
    let mut memory = vec![[0; 64]; shapes.len()];
    let clause = |(shape, words): (&Shape, &mut [usize; 64])| {
        let address = words.as_mut_ptr().expose_provenance();
        if shape.is_container && shape.size == CONTAINER_BYTES {
            // The object is two elements of 8 bytes, in the second half of the memory.
            let (object, rank) = (address + 32 * WORD, 1 << 32);
            words[..9].copy_from_slice(&[object, 0, WORD, rank, WORD, 1, 1, 2, type_table()]);
        }
        // SAFETY: the memory is large enough for any shape, and lasts until the test has ended.
        unsafe { Clause::new(KINDS[shape.kind], ListItem { address, size: shape.size, alignment: shape.alignment }) }
    };
    let clauses = Vec::from_iter(shapes.iter().zip(&mut memory).map(clause));
    let request = CallRequest::new(Site::default(), Devices::current().unwrap(), Construct::Parallel, Async::SYNC);
    let outcome = request.run(|call| {
        call.submit(|target| {
            test(call, target, &clauses);
            Ok(())
        })
    });
    outcome.unwrap().expect("the device is not the host");
}

/// The address of a table as gfortran makes for a type of 8 bytes.
fn type_table() -> usize {
    #[repr(C)]
    struct Table {
        hash: usize,
        bytes: usize,
        parent: usize,
        initial_value: &'static u64,
        copy_function: fn() -> usize,
    }
    static TABLE: Table = Table { hash: 1, bytes: WORD, parent: 0, initial_value: &0, copy_function: type_table };
    (&raw const TABLE).expose_provenance()
}
