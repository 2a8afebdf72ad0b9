//! The registered callbacks, and the switches that turn them off and on.

use super::types::{ApiInfo, Event, EventInfo, ProfInfo};
use arc_swap::ArcSwapOption;
use frontend::lock;
use frontend::sync::Mutex;
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

/// The type is safe: by registering one, a tool promises that it can be called as specified.
pub(crate) type Callback = extern "C" fn(&mut ProfInfo, &mut EventInfo, &mut ApiInfo);

/// `acc_register_t`.
const REGISTRATION: c_int = 0;
const TOGGLE: c_int = 1;
const TOGGLE_FOR_THREAD: c_int = 2;
/// `acc_ev_none`, which toggles everything.
const ALL_EVENTS: usize = 0;

static STATE: Mutex<State> =
    Mutex::new(State { events: [const { Slot { entries: Vec::new(), is_on: true } }; _], is_closed: false });
/// The callbacks of `STATE` that are switched on, for reading without a lock.
static ENABLED: ArcSwapOption<[Vec<Callback>; Event::COUNT]> = ArcSwapOption::const_empty();
/// A bit for each event that has any of those.
static WANTED: AtomicU32 = AtomicU32::new(0);

thread_local!(static IS_THREAD_ON: Cell<bool> = const { Cell::new(true) });

struct State {
    events: [Slot; Event::COUNT],
    is_closed: bool,
}

struct Slot {
    entries: Vec<Entry>,
    is_on: bool,
}

struct Entry {
    callback: Callback,
    /// It is called once however often it was registered, until it has been unregistered as often.
    count: usize,
    is_on: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    Add,
    Remove,
}

#[inline]
pub(crate) fn is_wanted() -> bool {
    WANTED.load(Ordering::Relaxed) != 0
}

#[inline]
pub(super) fn wants(event: Event) -> bool {
    WANTED.load(Ordering::Relaxed) & 1 << event.0 != 0 && IS_THREAD_ON.get()
}

#[derive(Clone, Copy)]
pub(super) enum Order {
    AsRegistered,
    /// For end events, so that each tool's pair nests in that of the one before.
    Reversed,
}

pub(super) fn dispatch(event: Event, order: Order, call: impl FnMut(&Callback)) {
    let Some(enabled) = &*ENABLED.load() else { return };
    let callbacks = enabled[event.0 as usize].iter();
    frontend::sync::assert_unlocked("a tool's callback");
    let _postponed = frontend::cancel::postpone();
    match order {
        Order::AsRegistered => callbacks.for_each(call),
        Order::Reversed => callbacks.rev().for_each(call),
    }
}

pub(crate) extern "C" fn register(event: c_int, callback: Option<Callback>, mode: c_int) {
    change(event, callback, mode, Change::Add);
}

pub(crate) extern "C" fn unregister(event: c_int, callback: Option<Callback>, mode: c_int) {
    change(event, callback, mode, Change::Remove);
}

/// The addresses of all registered callbacks.
pub(super) fn addresses() -> Vec<usize> {
    lock(&STATE).events.iter().flat_map(|slot| &slot.entries).map(|entry| entry.callback as usize).collect()
}

/// No event comes after this.
pub(super) fn close() {
    let mut state = lock(&STATE);
    state.is_closed = true;
    state.publish();
}

fn change(event: c_int, callback: Option<Callback>, mode: c_int, change: Change) {
    let mut state = lock(&STATE);
    if state.apply(event, callback, mode, change).is_none() {
        let name = if change == Change::Add { "acc_prof_register" } else { "acc_prof_unregister" };
        let with = if callback.is_some() { "a" } else { "no" };
        frontend::line(format_args!(
            "warning: {name} ignores event {event} with {with} callback and mode {mode}, which mean nothing together"
        ));
    }
    state.publish();
}

impl State {
    /// Returns `None` if the arguments mean nothing together.
    fn apply(&mut self, event: c_int, callback: Option<Callback>, mode: c_int, change: Change) -> Option<()> {
        let (index, is_on) = (usize::try_from(event).ok()?, change == Change::Add);
        let slot = self.events.get_mut(index)?;
        let known = callback
            .and_then(|callback| slot.entries.iter().position(|entry| entry.callback as usize == callback as usize));
        match (mode, callback, index) {
            (TOGGLE_FOR_THREAD, None, ALL_EVENTS) => IS_THREAD_ON.set(is_on),
            (TOGGLE, None, _) => slot.is_on = is_on,
            (TOGGLE, Some(_), 1..) => {
                if let Some(at) = known {
                    slot.entries[at].is_on = is_on;
                }
            }
            (REGISTRATION, Some(callback), 1..) => match (known, change) {
                (None, Change::Add) => slot.entries.push(Entry { callback, count: 1, is_on }),
                (Some(at), Change::Add) => slot.entries[at].count += 1,
                (Some(at), Change::Remove) if slot.entries[at].count > 1 => slot.entries[at].count -= 1,
                (Some(at), Change::Remove) => _ = slot.entries.remove(at),
                (None, Change::Remove) => {}
            },
            _ => return None,
        }
        Some(())
    }

    fn publish(&self) {
        let is_on = self.events[ALL_EVENTS].is_on && !self.is_closed;
        let enabled = self.events.each_ref().map(|slot| {
            slot.entries
                .iter()
                .filter(|entry| is_on && slot.is_on && entry.is_on)
                .map(|entry| entry.callback)
                .collect::<Vec<_>>()
        });
        let wanted = enabled
            .iter()
            .enumerate()
            .fold(0, |bits, (event, callbacks)| bits | u32::from(!callbacks.is_empty()) << event);
        ENABLED.store(Some(Arc::new(enabled)));
        WANTED.store(wanted, Ordering::Release);
    }
}
