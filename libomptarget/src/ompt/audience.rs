//! The tools that hear about one construct or routine.

use super::activity::{self, Activity, Setting};
use super::buffer::Entry;
use super::member::Member;
use super::record::{MapItems, Record};
use super::tasks::Tasks;
use super::tool::{self, DeviceView, Tool};
use super::types::{Endpoint, NOWAIT_REGION};
use crate::abi::clauses::{MapType, Mode};
use crate::call::{Kind, Request};
use liboffload::mapping::Batch;
use liboffload::{Error, EventMask, Label, Operation, Timing, Token};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

thread_local! {
    /// Only for the entry points with which a tool asks where it is. Events find their audience through the listener.
    static CURRENT: Cell<*const Audience> = const { Cell::new(ptr::null()) };
    static LAST_ID: Cell<u64> = const { Cell::new(0) };
}

/// Only `completed` runs on other threads than the caller's, and it uses only `unfinished`.
pub(crate) struct Audience {
    pub(super) request: Request,
    setting: Setting,
    members: SmallVec<[Member; 2]>,
    /// This thread's last id, which is quicker to reach from here.
    last_id: *const Cell<u64>,
    /// The operation that has begun and not ended.
    subject: Cell<Subject<'static>>,
    began_at: Cell<u64>,
    requested_teams: Cell<Option<u32>>,
    /// Whether any member's trace was started when the work began.
    is_traced: Cell<bool>,
    /// Records that wait for their times from the device.
    unfinished: Mutex<SmallVec<[Unfinished; 2]>>,
}

type Unfinished = (Token, &'static DeviceView, Record);

#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub(super) label: Label,
    pub(super) kernel: Option<&'a str>,
}

impl Subject<'_> {
    const NONE: Self = Self { label: Label::NONE, kernel: None };
}

impl Audience {
    #[inline]
    pub(crate) fn new(request: Request) -> Self {
        let (last_id, setting) = (LAST_ID.with(ptr::from_ref), Setting::of(&request));
        let (members, began_at, requested_teams, is_traced, unfinished) = Default::default();
        let subject = Cell::new(Subject::NONE);
        Self { request, setting, members, last_id, subject, began_at, requested_teams, is_traced, unfinished }
    }

    /// Apart from `new`, so that the members are made where they stay.
    #[inline]
    pub(crate) fn gather(&mut self) {
        let (tasks, region_id) =
            (Tasks::current(self.request.mode), self.request.construct.map_or(0, |_| self.new_id()));
        for view in tool::active_tools().map(|tool| tool.view(self.request.on.device)).filter(|view| view.is_open()) {
            self.members.push(Member::new(view, region_id, tasks));
        }
    }

    /// An id that no other region or operation has. Threads take them in blocks, so as not to share a counter.
    #[inline(always)]
    fn new_id(&self) -> u64 {
        const BLOCK: u64 = 1 << 16;
        static NEXT_BLOCK: AtomicU64 = AtomicU64::new(0);
        // SAFETY: only the call's own thread comes here, and its variable has no destructor.
        let last = unsafe { &*self.last_id };
        last.set(
            1 + if last.get().is_multiple_of(BLOCK) {
                NEXT_BLOCK.fetch_add(BLOCK, Ordering::Relaxed)
            } else {
                last.get()
            },
        );
        last.get()
    }

    /// Looks at the innermost call that this thread is in.
    pub(super) fn with_current<T>(look: impl FnOnce(&Self) -> T) -> Option<T> {
        // SAFETY: `attend` keeps it pointing at an audience further up this thread's stack.
        unsafe { CURRENT.get().as_ref() }.map(look)
    }

    /// The lock is this call's alone, so a fork need not wait for it.
    fn unfinished(&self) -> MutexGuard<'_, SmallVec<[Unfinished; 2]>> {
        self.unfinished.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A tool may have been finalised since the call began.
    #[inline]
    fn members(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.view.is_open())
    }

    /// Runs `work` between the events that begin and end the region.
    #[inline]
    pub(crate) fn attend<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(self);
        self.region(Endpoint::Begin);
        self.is_traced.set(self.members().any(|member| member.view.tracer.is_started()));
        let result = work();
        self.region(Endpoint::End);
        CURRENT.set(outer);
        result
    }

    fn region(&self, endpoint: Endpoint) {
        let kind: c_int = match self.request.construct {
            None => return,
            Some(Kind::Target) => 1,
            Some(Kind::EnterData) => 2,
            Some(Kind::ExitData) => 3,
            Some(Kind::Update) => 4,
        };
        let kind = kind + if self.request.mode == Mode::Deferred { NOWAIT_REGION } else { 0 };
        self.members().for_each(|member| member.region(kind, endpoint, self.request.site.return_address));
    }

    pub(crate) fn wanted(&self) -> EventMask {
        if self.members.is_empty() {
            return EventMask::empty();
        }
        let operations =
            EventMask::MEMORY | EventMask::COPY | EventMask::FILL | EventMask::LAUNCH | EventMask::ASSOCIATION;
        operations | EventMask::IMAGE | if self.is_traced.get() { EventMask::COMPLETION } else { EventMask::empty() }
    }

    /// For a launch whose geometry is the runtime's choice, and no longer the construct's request.
    pub(crate) fn note_requested_teams(&self, teams: u32) {
        self.requested_teams.set(Some(teams));
    }

    pub(crate) fn mapped(&self, batch: &Batch, kinds: &[Option<MapType>]) {
        let mut interested = self.members().filter(|member| member.wants_maps()).peekable();
        if let (Some(_), Some(construct)) = (interested.peek(), self.request.construct) {
            let items = MapItems::new(construct, batch, kinds);
            interested
                .filter(|_| !items.is_empty())
                .for_each(|member| member.map(items.clone(), self.request.site.return_address));
        }
    }

    pub(crate) fn begin(&self, operation: &Operation<'_>, token: &mut Token) {
        let Some(activity) = Activity::of(operation, &self.setting, self.requested_teams.get()) else {
            if let Operation::UnloadImage { image, .. } = *operation {
                self.members().for_each(|member| member.view.image_unloading(image));
            }
            return;
        };
        *token = Token(self.new_id());
        self.subject.set(match activity {
            Activity::Data(_, _, label) => Subject { label, kernel: None },
            Activity::Kernel { name, .. } => {
                // SAFETY: the name lasts until the operation's end, which takes it out again.
                Subject { label: Label::NONE, kernel: Some(unsafe { &*ptr::from_ref(name) }) }
            }
        });
        for member in self.members() {
            member.operation.set(token.0);
            member.activity(&activity, if activity.is_instant() { Endpoint::BeginEnd } else { Endpoint::Begin });
        }
        if self.is_traced.get() && activity.is_queued() {
            self.unfinished().extend(self.records(&activity).map(|(view, record)| (*token, view, record)));
        } else if self.is_traced.get() {
            self.began_at.set(Timing::now());
        }
    }

    pub(crate) fn end(&self, operation: &Operation<'_>, token: Token, error: Option<&Error>) {
        let Some(activity) = Activity::of(operation, &self.setting, self.requested_teams.get()) else {
            if let Operation::LoadImage { image, source, address: Some(address), .. } = *operation {
                self.members().for_each(|member| member.view.image_loaded(image, source, address));
            }
            return;
        };
        if error.is_some() {
            self.unfinished().retain(|(own, ..)| *own != token);
        } else if self.is_traced.get() && !activity.is_queued() {
            let timing = Timing { start: self.began_at.get(), end: Timing::now() };
            self.records(&activity).for_each(|(view, record)| finish(view, record, timing));
        }
        for member in self.members() {
            if !activity.is_instant() {
                member.activity(&activity, Endpoint::End);
            }
            member.operation.set(0);
        }
        self.subject.set(Subject::NONE);
    }

    pub(crate) fn completed(&self, token: Token, timing: Timing) {
        let take_one = || {
            let mut unfinished = self.unfinished();
            unfinished.iter().position(|(own, ..)| *own == token).map(|index| unfinished.remove(index))
        };
        std::iter::from_fn(take_one).for_each(|(_, view, record)| finish(view, record, timing));
    }

    fn records(&self, activity: &Activity<'_>) -> impl Iterator<Item = (&'static DeviceView, Record)> {
        self.members().flat_map(move |member| {
            let records =
                activity.records(&member.view.tracer, &self.request, member.target_id(), member.operation.get());
            records.map(|record| (member.view, record))
        })
    }

    pub(super) fn subject(&self) -> Subject<'_> {
        self.subject.get()
    }

    /// The device number, region id and operation id as `tool` knows them, inside a construct.
    pub(super) fn target_info(&self, tool: &Tool) -> Option<[u64; 3]> {
        let member = self.members.iter().find(|member| ptr::eq(member.view.tool, tool))?;
        self.request.construct.map(|_| [member.view.device.number() as u64, member.target_id(), member.operation.get()])
    }
}

fn finish(view: &DeviceView, record: Record, timing: Timing) {
    view.tracer.push(Entry { record: activity::with_times(record, timing), items: None });
}
