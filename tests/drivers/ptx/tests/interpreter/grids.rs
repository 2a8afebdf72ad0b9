//! Barriers, locks, seeds, and kernels that run beside the host.

use crate::support::{Run, kernel, text};
use ptx::FaultKind;
use std::collections::HashSet;
use std::sync::atomic::Ordering::SeqCst;

#[test]
fn a_barrier_orders_a_blocks_shared_memory() {
    let body = ".shared .u32 all[100]; mad.wide.u32 %d1, %t, 4, all; st.shared.u32 [%d1], %r0; bar.sync 0;
        sub.u32 %r1, 99, %t; mad.wide.u32 %d1, %r1, 4, all; ld.shared.u32 %r1, [%d1]; st.u32 [%own], %r1;";
    Run::of(body).shape(3, 100).gives(|thread| thread / 100 * 100 + 99 - thread % 100);
}

#[test]
fn a_barrier_takes_threads_from_different_places_and_forgets_those_that_exit() {
    let body = "setp.ge.u32 %p1, %t, 50; @%p1 bra late; and.b32 %r1, %t, 1; setp.eq.u32 %p2, %r1, 0;
        @%p2 barrier.sync 0; @!%p2 barrier.sync 0; ld.u32 %r1, [%out+2048]; st.u32 [%own], %r1; ret;
        late: red.add.u32 [%out+2048], 1; exit;";
    Run::of(body).shape(1, 128).gives(|thread| if thread < 50 { 78 } else { 0 });
}

#[test]
fn a_counted_barrier_joins_a_producer_that_does_not_wait_to_its_consumer() {
    let body = "shr.u32 %r1, %t, 5; setp.eq.u32 %p1, %r1, 2; setp.eq.u32 %p2, %r1, 0;
        @%p1 st.u32 [%out+2048], 9; @%p1 bar.arrive 3, 64;
        @%p2 bar.sync 3, 64; @%p2 ld.u32 %r2, [%out+2048]; @%p2 st.u32 [%own], %r2; bar.sync 0;";
    Run::of(body).shape(1, 96).gives(|thread| if thread < 32 { 9 } else { 0 });
}

#[test]
fn a_barrier_reduces_predicates() {
    let body = "setp.lt.u32 %p1, %t, 37; bar.red.popc.u32 %r1, 0, %p1; bar.red.and.pred %p2, 1, %p1;
        bar.red.or.pred %p3, 2, 96, !%p1;
        @%p2 add.u32 %r1, %r1, 100; @%p3 add.u32 %r1, %r1, 1000; st.u32 [%own], %r1;";
    Run::of(body).shape(1, 70).gives(|_| 1037);
}

#[test]
fn a_barrier_that_cannot_complete_is_reported() {
    let deadlock = |text: &str| FaultKind::Deadlock(text.into());
    assert_eq!(Run::of("bar.sync 1, 96;").shape(1, 64).fault(), deadlock("barrier 1 has 2 of its 3 warps"));
    let both = deadlock("barrier 0 has 1 of its 2 warps, and barrier 1 has 1 of its 2 warps");
    assert_eq!(Run::of("shr.u32 %r1, %t, 5; bar.sync %r1;").shape(1, 64).fault(), both);
    assert_eq!(Run::of("bar.sync 16;").fault(), FaultKind::Trap);
}

#[test]
fn a_spin_lock_passes_between_lanes_warps_and_blocks() {
    let lock = ".func lock(.param .b64 p) { .reg .b64 %a; .reg .b32 %v; .reg .pred %p; ld.param.b64 %a, [p];
        spin: atom.cas.b32 %v, [%a], 0, 1; setp.ne.u32 %p, %v, 0; @%p bra spin; }";
    let body = "{ .param .b64 p; st.param.b64 [p], %out; call lock, (p); } ld.u32 %r1, [%out+4]; mov.u32 %r2, 0;
        work: add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 200; @%p1 bra work;
        add.u32 %r1, %r1, 1; st.u32 [%out+4], %r1; atom.exch.b32 _, [%out], 0;";
    assert_eq!(Run::with(lock, body).shape(3, 70).words(2), [0, 210]);
    let for_lock_step = text(&[lock, &kernel(body)].concat()).replace("sm_90", "sm_35");
    assert_eq!(Run::linked(vec![for_lock_step]).shape(2, 3).words(2), [0, 6]);
}

#[test]
fn threads_wait_for_later_ones_however_they_poll() {
    for (load, blocks, threads) in [("ld.volatile", 100, 1), ("ld", 3, 1), ("ld.volatile", 1, 40), ("ld", 1, 3)] {
        let body = format!(
            "sub.u32 %r2, {}, %r0; wait: {load}.u32 %r1, [%out]; setp.ne.u32 %p1, %r1, %r2; @%p1 bra wait;
            red.add.u32 [%out], 1;",
            blocks * threads - 1
        );
        assert_eq!(Run::of(&body).shape(blocks, threads).words(1), [blocks * threads]);
    }
}

#[test]
fn a_seed_chooses_the_order_of_blocks_warps_and_lanes() {
    for (blocks, threads, step) in [(8, 1, 1), (1, 256, 32), (1, 32, 1)] {
        let order = |seed| {
            let run = Run { seed, ..Run::of("atom.add.u32 %r1, [%out+2048], 1; st.u32 [%own], %r1;") };
            let words = run.shape(blocks, threads).launch().unwrap();
            Vec::from_iter(
                words.into_iter().take((blocks * threads) as usize).step_by(step).map(|word| word / step as u32),
            )
        };
        assert!(order(0).is_sorted());
        assert_eq!(order(5), order(5));
        assert!(HashSet::<_>::from_iter((1..9).map(order)).len() > 4);
    }
}

#[test]
fn a_kernel_waits_for_the_host() {
    let body = "st.release.sys.u32 [%out+4], 1; wait: nanosleep.u32 64; ld.acquire.sys.u32 %r1, [%out];
        setp.eq.u32 %p1, %r1, 0; @%p1 bra wait; st.u32 [%out+8], %r1;";
    let run = Run { budget: None, ..Run::of(body) };
    std::thread::scope(|scope| {
        let kernel = scope.spawn(|| run.launch());
        while run.gpu.read(run.out)[1] == 0 {
            std::thread::yield_now();
        }
        run.gpu.write(run.out, 6);
        assert_eq!(kernel.join().unwrap().unwrap()[2], 6);
    });
}

#[test]
fn an_endless_kernel_is_stopped_by_its_budget_or_the_device() {
    for body in ["again: bra again;", "again: nanosleep.u32 1; bra again;"] {
        assert_eq!(Run { budget: Some(1000), ..Run::of(body) }.fault(), FaultKind::OverBudget);
        let run = Run { budget: None, ..Run::of(body) };
        run.gpu.is_cancelled.store(true, SeqCst);
        assert_eq!(run.fault(), FaultKind::Cancelled);
    }
}
