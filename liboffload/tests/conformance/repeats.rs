//! Many items of one batch that name the same data.

use crate::mapping::{enter, exit, fill, on_device};
use crate::support::{NOBODY, Recorder, lease, range_of, tofrom};
use liboffload::{EventMask, HostRange};

#[test]
fn a_table_that_many_items_share_is_copied_once_each_way() {
    let (lease, mut table, mut apart) = (lease(), vec![1u8; 64 << 10], [2u8; 8]);
    let (queue, [whole, other]) = (lease.borrow_queue().unwrap(), [range_of(&mut table[..]), range_of(&mut apart[..])]);
    let part = |index: usize| HostRange::new(whole.start() + index % 7, whole.len() - 100 + index).unwrap();
    let items = Vec::from_iter((0..90).map(part).chain([other, whole, whole]).map(tofrom));
    let recorder = Recorder::new();

    enter(&lease, &queue, &items, recorder.listener(EventMask::COPY, 0)).unwrap();
    queue.synchronize(NOBODY).unwrap();
    assert_eq!(recorder.take_ended(), ["Copy"; 2]);
    assert!(on_device(&lease, whole) == table && on_device(&lease, other) == apart);

    fill(&lease, &queue, whole, 3);
    fill(&lease, &queue, other, 4);
    exit(&lease, &queue, &items, recorder.listener(EventMask::COPY, 0));
    queue.synchronize(NOBODY).unwrap();
    assert_eq!(recorder.take_ended(), ["Copy"; 2]);
    assert!(table.iter().all(|&byte| byte == 3) && apart == [4; 8]);
}
