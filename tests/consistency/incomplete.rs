//! Traces with pauses, or with work that is still queued at exit. What they do show is still checked.

use crate::support::Output;
use crate::support::recording::Recording;
use offload_trace::Activity::{self, *};
use offload_trace::Phase::{self, Begin, End, Executed, Instant};
use offload_trace::{Annotation, Event, Flags, Interval, Language, MemoryChange, Process, Queue, Stream, Writer};
use std::fs::File;

fn event(phase: Phase, activity: Activity) -> Event {
    Event::new(phase, Language::Core, activity, 0)
}

fn verify(write: impl FnOnce(&mut Stream)) -> Output {
    let recording = Recording::new();
    let writer = Writer::new(File::create_new(recording.trace()).unwrap(), &Process::current(), |_| {}).unwrap();
    let mut stream = writer.stream();
    stream.write(&event(Instant, Initialize));
    write(&mut stream);
    stream.write(&event(Instant, Finalize));
    writer.finish();
    recording.run(&["verify"])
}

#[track_caller]
fn finds(problem: &str, write: impl FnOnce(&mut Stream)) {
    let text = verify(write).exits(1).stdout;
    assert!(text.contains(problem) && text.contains("1 violation of 1 rule"), "{text}");
}

fn hide(stream: &mut Stream, activity: Activity) {
    let change = MemoryChange { language: Language::Core, activity, device: 0, address: 4096, bytes: 64, host: 0 };
    [Annotation::Pause, Annotation::Hidden(change), Annotation::Resume].iter().for_each(|each| stream.annotate(each));
}

#[test]
fn memory_that_a_pause_changed_is_checked() {
    let on_block = |activity, bytes| Event { address: 4096, bytes, ..event(Instant, activity) };
    let used_after = |hidden: &'static [Activity], next: Event| {
        move |stream: &mut Stream| {
            hidden.iter().for_each(|&activity| hide(stream, activity));
            stream.write(&next);
        }
    };
    verify(used_after(&[Allocate], on_block(Free, 64))).success().says(&["has 1 pause"]);
    finds("a copy goes beyond its allocation", used_after(&[Allocate], on_block(Upload, 65)));
    finds("a copy uses memory that was freed", used_after(&[Allocate, Free], on_block(Upload, 64)));
    finds("memory is freed twice", used_after(&[Allocate, Free], on_block(Free, 64)));
    finds("an allocation overlaps", used_after(&[Allocate], on_block(Allocate, 64)));
}

/// Queues two kernels, of which only `finished` has a record.
fn queued(finished: u64) -> impl FnOnce(&mut Stream) {
    move |stream| {
        for id in [1, 2] {
            let queue = Some(Queue { position: 0, number: 0 });
            stream.write(&Event { id, queue, flags: Flags::TIMED, ..event(Instant, Kernel) });
        }
        let now = offload_trace::monotonic();
        stream.write(&Event { id: finished, execution: Interval { start: now, end: now }, ..event(Executed, Kernel) });
    }
}

#[test]
fn only_work_that_can_still_be_queued_needs_no_record() {
    verify(queued(1)).success().says(&["exited with 1 asynchronous call queued or running"]);
    finds("an operation has no record", queued(2));
}

#[test]
fn only_a_task_that_can_still_be_running_needs_no_end() {
    let task = Event { id: 1, flags: Flags::DEFERRED, ..event(Begin, Compute) };
    verify(|stream| stream.write(&task)).success();
    finds("a begin has no end", |stream| {
        [task, event(Begin, Update), event(End, Update)].iter().for_each(|event| stream.write(event));
    });
}
