//! Traces whose every event is chosen.

use crate::support::recording::Recording;
use offload_trace::Activity::{Compute, Download, Kernel, Update, Upload};
use offload_trace::Language::{OpenAcc, OpenMp};
use offload_trace::{Activity, Annotation, Event, Flags, Geometry, Interval, NameId, Phase, Process, Queue, Site};
use offload_trace::{SiteId, Stream, Writer, monotonic};
use std::fs::File;
use std::path::Path;
use std::thread;
use std::time::Duration;

/// A thread of an imagined program.
struct Actor(Stream);

fn writer(path: &Path, rank: Option<u32>) -> Writer {
    let file = File::options().read(true).write(true).create_new(true).open(path).unwrap();
    let id = std::fs::read_link("/proc/thread-self").unwrap().file_name().unwrap().to_str().unwrap().parse().unwrap();
    Writer::new(file, &Process { id, rank, ..Process::current() }, |error| panic!("{error}")).unwrap()
}

/// A run of one process, which reaches its end.
fn scene(play: impl FnOnce(&mut Actor)) -> Recording {
    let recording = Recording::new();
    let writer = writer(&recording.trace(), None);
    play(&mut Actor(writer.stream()));
    writer.finish();
    recording
}

fn site(file: &str, line: u32) -> Site {
    Site { file: file.into(), line, function: "solve".into() }
}

fn linger() {
    thread::sleep(Duration::from_millis(2));
}

impl Actor {
    fn name(&self, text: &str) -> NameId {
        self.0.writer().name(text, "")
    }

    fn line(&self, line: u32) -> SiteId {
        self.0.writer().site(site("solver.c", line))
    }

    fn operation(&self, activity: Activity, name: &str) -> Event {
        let name = if name.is_empty() { NameId::NONE } else { self.name(name) };
        Event { name, bytes: 4096, flags: Flags::TIMED, ..Event::new(Phase::Begin, OpenMp, activity, 0) }
    }

    fn call(&mut self, event: Event, inside: impl FnOnce(&mut Self)) {
        self.0.write(&event);
        inside(self);
        self.0.write(&Event { phase: Phase::End, ..event });
    }

    /// Submits work, which the device does at once.
    fn work(&mut self, event: Event, meanwhile: impl FnOnce(&mut Self)) {
        let (event, start) = (Event { id: monotonic(), ..event }, monotonic());
        self.call(event, meanwhile);
        self.0.write(&Event { phase: Phase::Executed, execution: Interval { start, end: monotonic() }, ..event });
    }

    /// A construct with one operation.
    fn construct(&mut self, site: SiteId, operation: Event, meanwhile: impl FnOnce(&mut Self)) {
        let activity = if operation.activity == Kernel { Compute } else { Update };
        let flags = operation.flags & Flags::DEFERRED;
        let construct = Event { site, flags, ..Event::new(Phase::Begin, operation.language, activity, 0) };
        self.call(construct, |actor| actor.work(operation, meanwhile));
    }

    fn slow_construct(&mut self, line: u32, operation: Event) {
        self.construct(self.line(line), operation, |_| linger());
    }

    fn range(&mut self, name: &str, inside: impl FnOnce(&mut Self)) {
        self.0.annotate(&Annotation::PushRange { domain: 0, name: self.name(name) });
        inside(self);
        self.0.annotate(&Annotation::PopRange { domain: 0 });
    }
}

pub(super) fn empty() -> Recording {
    scene(|_| {})
}

/// Ranges, a marker, a pause, names that are parts of other words, unnamed data, and a kernel with a call path.
pub(super) fn phases() -> Recording {
    scene(|main| {
        main.range("set `up`", |main| {
            for (line, name) in [(8, "u[0:size]"), (80, "Flux"), (80, "c"), (8, "u_old")] {
                main.slow_construct(line, main.operation(Upload, name));
            }
            for bytes in [64, 128, 64, 128, 128] {
                main.slow_construct(12, Event { bytes, ..main.operation(Download, "") });
            }
        });
        main.0.annotate(&Annotation::Pause);
        linger();
        main.0.annotate(&Annotation::Resume);
        main.0.annotate(&Annotation::Marker { name: main.name("checkpoint") });
        let helper = main.0.writer().site_called_from(site("helper.c", 7), main.line(20));
        for _ in 0..3 {
            linger();
            main.range("step", |main| {
                main.construct(helper, main.operation(Kernel, "relax"), |main| {
                    main.0.annotate(&Annotation::Geometry(Geometry { grid: [32, 4, 1], block: [128, 1, 1] }));
                    linger();
                });
            });
        }
    })
}

/// The main thread issues two constructs, and a helper runs the second first.
pub(super) fn nowait() -> Recording {
    scene(|main| {
        for id in [1, 2] {
            main.0.annotate(&Annotation::TaskCreated { id });
            linger();
        }
        let writer = main.0.writer().clone();
        let help = move || {
            let mut helper = Actor(writer.stream());
            for (id, name) in [(2, "second"), (1, "first")] {
                helper.0.annotate(&Annotation::TaskStarted { id });
                let flags = Flags::TIMED | Flags::DEFERRED;
                helper.slow_construct(30 + id as u32, Event { flags, ..helper.operation(Kernel, name) });
            }
        };
        thread::spawn(help).join().unwrap();
    })
}

/// A kernel ends once, and the second time hangs with two copies behind it, until the run is cut short.
pub(super) fn hung() -> Recording {
    let recording = Recording::new();
    let main = &mut Actor(writer(&recording.trace(), None).stream());
    let (site, queue) = (main.line(5), Some(Queue { position: 0, number: 3 }));
    let queued = |event| Event { site, queue, language: OpenAcc, ..event };
    main.work(queued(main.operation(Kernel, "spin")), |_| linger());
    for (id, activity, name) in [(1, Kernel, "spin"), (2, Download, "x"), (3, Download, "y")] {
        main.call(Event { id, ..queued(main.operation(activity, name)) }, |_| linger());
    }
    recording
}

pub(super) fn template_name() -> String {
    format!("Kokkos::parallel_for<{}Last>", "Kokkos::View<double**, LayoutLeft>, ".repeat(84))
}

/// A kernel with a template's name, on 40 queues.
pub(super) fn queues() -> Recording {
    scene(|main| {
        for position in 0..40 {
            let queue = Some(Queue { position, number: 1000 + i32::from(position) });
            main.slow_construct(9, Event { queue, language: OpenAcc, ..main.operation(Kernel, &template_name()) });
        }
    })
}

/// Five uploads of `needle`, among 30,000 of `hay`.
pub(super) fn haystack() -> Recording {
    scene(|main| {
        let (site, hay, needle) = (main.line(3), main.operation(Upload, "hay"), main.operation(Upload, "needle"));
        for _ in 0..5 {
            (0..3000).for_each(|_| main.construct(site, hay, |_| {}));
            main.construct(site, needle, |_| {});
            (0..3000).for_each(|_| main.construct(site, hay, |_| {}));
        }
    })
}

/// 64 ranks run one kernel, and rank 57 another too.
pub(super) fn ranks() -> Recording {
    let recording = Recording::new();
    for rank in 0..64 {
        let writer = writer(&recording.path(&format!("offload.trace.rank{rank}")), Some(rank));
        let mut main = Actor(writer.stream());
        main.slow_construct(4, main.operation(Kernel, "everywhere"));
        if rank == 57 {
            main.slow_construct(6, main.operation(Kernel, "straggler"));
        }
        writer.finish();
    }
    recording
}
