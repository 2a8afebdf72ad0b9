//! Bounds the cost of correct accesses to watched pages, such as those to other data on the same page.
//!
//! It takes no lock and allocates nothing, so it serves for any code. Races only make the counts inexact.

use host_process::arch::page_size;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// The steps that a page gets the first, second, fourth... time that it is watched, and at other times.
const LONG_TURN: u32 = 8192;
const SHORT_TURN: u32 = 32;
/// The steps for all pages, at the start and for each construct.
const AT_FIRST: u32 = 60_000;
const FOR_A_CONSTRUCT: u32 = 4;

/// Pages share these.
struct Account {
    steps: AtomicU32,
    turns: AtomicU32,
}

static ACCOUNTS: [Account; 1024] = [const { Account { steps: AtomicU32::new(0), turns: AtomicU32::new(0) } }; _];
static LEFT: AtomicU32 = AtomicU32::new(AT_FIRST);

static IS_UNLIMITED: AtomicBool = AtomicBool::new(false);

pub(super) fn lift() {
    IS_UNLIMITED.store(true, Relaxed);
}

pub(super) fn refill() {
    _ = LEFT.fetch_update(Relaxed, Relaxed, |left| Some(AT_FIRST.min(left + FOR_A_CONSTRUCT)));
}

/// Whether the page can be stepped once more. If not, its turn is over.
pub(super) fn take(page: usize, cost: u32) -> bool {
    if IS_UNLIMITED.load(Relaxed) {
        return true;
    }
    let account = &ACCOUNTS[page / page_size() % ACCOUNTS.len()];
    let turn = if (account.turns.load(Relaxed) + 1).is_power_of_two() { LONG_TURN } else { SHORT_TURN };
    let is_allowed = account.steps.fetch_add(cost, Relaxed) < turn
        && LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(cost)).is_ok();
    if !is_allowed {
        account.steps.store(0, Relaxed);
        account.turns.fetch_add(1, Relaxed);
    }
    is_allowed
}
