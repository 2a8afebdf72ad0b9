//! Lanes that part and meet again, and what they do together.

use crate::support::{Run, kernel, text};
use ptx::FaultKind;

fn in_lock_step(declarations: &str, body: &str) -> Run {
    Run::linked(vec![text(&[declarations, &kernel(body)].concat()).replace("sm_90", "sm_35")])
}

const STORE_ACTIVE: &str = "vote.ballot.b32 %r1, 1; st.u32 [%own], %r1;";

#[test]
fn lanes_meet_again_wherever_the_text_puts_their_blocks() {
    let out_of_line =
        format!("setp.lt.u32 %p1, %t, 9; @%p1 bra far; join: {STORE_ACTIVE} ret; far: add.u32 %r2, %t, 1; bra join;");
    in_lock_step("", &out_of_line).gives(|_| !0);
    let after_loop = format!(
        "mov.u32 %r2, %t; bra test; done: {STORE_ACTIVE} ret;
        test: setp.eq.u32 %p1, %r2, 0; @%p1 bra done; sub.u32 %r2, %r2, 1; bra test;"
    );
    in_lock_step("", &after_loop).gives(|_| !0);
    let early_return = ".func f { .reg .pred %p; setp.lt.u32 %p, %tid.x, 5; @%p ret; membar.gl; ret; }";
    in_lock_step(early_return, &format!("setp.lt.u32 %p1, %t, 20; @%p1 call f; {STORE_ACTIVE}")).gives(|_| !0);
}

#[test]
fn lanes_that_continue_early_start_the_next_iteration_with_the_others() {
    let body = "mov.u32 %r2, 0; mov.u32 %r3, -1;
        top: vote.ballot.b32 %r1, 1; and.b32 %r3, %r3, %r1; add.u32 %r2, %r2, 1; setp.eq.u32 %p1, %r2, 9; @%p1 bra done;
        setp.lt.u32 %p2, %t, %r2; @%p2 bra top; add.u32 %r4, %r4, 1; bra top;
        done: st.u32 [%own], %r3;";
    in_lock_step("", body).gives(|_| !0);
}

#[test]
fn a_loop_with_two_entries_and_a_jump_table_keep_each_lanes_values() {
    let body = "mov.u32 %r1, 0; rem.u32 %r2, %t, 3; table: .branchtargets one, ten, done; brx.idx %r2, table;
        one: add.u32 %r1, %r1, 1; ten: add.u32 %r1, %r1, 10; setp.lt.u32 %p1, %r1, %t; @%p1 bra one;
        done: st.u32 [%own], %r1;";
    let run = |first: u32, thread| (first..).step_by(11).find(|sum| *sum >= thread).unwrap();
    Run::of(body).gives(|thread| [run(11, thread), run(10, thread), 0][thread as usize % 3]);
}

#[test]
fn shuffles_stay_in_their_segments() {
    let shuffle = |operands: &str| {
        let (mode, operands) = operands.split_once(' ').unwrap();
        Run::of(&format!(
            "shfl.sync.{mode}.b32 %r1|%p1, %t, {operands}, -1; @!%p1 add.u32 %r1, %r1, 100; st.u32 [%own], %r1;"
        ))
    };
    shuffle("down 3, 31").gives(|lane| if lane < 29 { lane + 3 } else { lane + 100 });
    shuffle("up 2, 0x1800").gives(|lane| if lane % 8 >= 2 { lane - 2 } else { lane + 100 });
    shuffle("bfly 5, 31").gives(|lane| lane ^ 5);
    shuffle("idx 1, 0x101f").gives(|lane| lane & 16 | 1);
    Run::of("shfl.idx.b32 %r1, %t, 7, 31; st.u32 [%own], %r1;").shape(1, 64).gives(|thread| thread & 32 | 7);
}

#[test]
fn a_shuffle_waits_for_members_in_other_functions_and_not_for_those_that_exit() {
    let function = ".func f { .reg .b32 %v; shfl.sync.idx.b32 %v, 55, 0, 31, -1; }";
    let body = "setp.eq.u32 %p1, %t, 31; @%p1 bra other; setp.eq.u32 %p1, %t, 30; @%p1 bra leave;
        shfl.sync.idx.b32 %r1, %t, 31, 31, -1; st.u32 [%own], %r1; ret; other: call f; leave: membar.gl; ret;";
    Run::with(function, body).gives(|lane| if lane < 30 { 55 } else { 0 });
}

#[test]
fn votes_matches_and_reductions_count_only_members() {
    let halves = |instruction: &str| {
        let start = "setp.lt.u32 %p1, %t, 16; selp.b32 %r2, 0xffff, 0xffff0000, %p1;
            setp.lt.u32 %p2, %t, 20; shr.u32 %r3, %t, 2;";
        Run::of(&format!("{start} {instruction} st.u32 [%own], %r1;"))
    };
    let by_half = |low: u32, high: u32| move |lane| if lane < 16 { low } else { high };
    halves("vote.sync.ballot.b32 %r1, %p2, %r2;").gives(by_half(0xffff, 0xf_0000));
    halves("vote.sync.all.pred %p3, %p2, %r2; selp.u32 %r1, 1, 0, %p3;").gives(by_half(1, 0));
    halves("vote.sync.any.pred %p3, !%p2, %r2; selp.u32 %r1, 1, 0, %p3;").gives(by_half(0, 1));
    halves("vote.sync.uni.pred %p3, !%p2, %r2; selp.u32 %r1, 1, 0, %p3;").gives(by_half(1, 0));
    halves("match.any.sync.b32 %r1, %r3, %r2;").gives(|lane| 15 << (lane & !3));
    halves("selp.b32 %r3, 1, 0, %p2; match.all.sync.b32 %r1, %r3, %r2;").gives(by_half(0xffff, 0));
    halves("redux.sync.add.u32 %r1, %t, %r2;").gives(by_half(120, 376));
    halves("mov.u32 %r1, %lanemask_lt; @%p1 activemask.b32 %r1;")
        .gives(|lane| if lane < 16 { 0xffff } else { (1 << lane) - 1 });
}

#[test]
fn lanes_that_wait_for_different_things_are_a_deadlock() {
    for other in ["bar.warp.sync -1;", "barrier.sync 1;"] {
        let run = Run::of(&format!("setp.lt.u32 %p1, %t, 4; @%p1 barrier.sync 0; @!%p1 {other}"));
        assert!(matches!(run.fault(), FaultKind::Deadlock(_)), "{other}");
    }
}
