//! State spaces, their bounds, and atomics.

use crate::support::{Run, WORDS};
use ptx::FaultKind::{IllegalAddress, MisalignedAddress};

#[test]
fn one_generic_access_reaches_a_different_space_in_each_lane() {
    let body = ".local .u32 mine; .shared .u32 ours[32];
        cvta.local.u64 %d1, mine; cvta.shared.u64 %d2, ours; mad.wide.u32 %d2, %t, 4, %d2;
        rem.u32 %r1, %t, 3; setp.eq.u32 %p1, %r1, 1; setp.eq.u32 %p2, %r1, 2;
        selp.b64 %d3, %d1, %own, %p1; selp.b64 %d3, %d2, %d3, %p2;
        st.u32 [%d3], %t; atom.add.u32 _, [%d3], 100; ld.u32 %r2, [%d3];
        isspacep.local %p3, %d3; isspacep.shared %p4, %d3; isspacep.global %p5, %d3;
        @%p3 ld.local.u32 %r2, [mine]; @%p3 add.u32 %r2, %r2, 1000;
        @%p4 cvta.to.shared.u64 %d4, %d3; @%p4 ld.shared.u32 %r2, [%d4]; @%p4 add.u32 %r2, %r2, 2000;
        @%p5 add.u32 %r2, %r2, 3000; st.global.u32 [%own], %r2;";
    Run::of(body).gives(|thread| thread + 100 + [3000, 1000, 2000][thread as usize % 3]);
}

#[test]
fn local_memory_is_each_threads_own_down_to_the_byte() {
    let body = ".local .align 8 .b8 bytes[16]; st.local.u64 [bytes], 0; st.local.u8 [bytes+1], %t;
        setp.lt.u32 %p1, %t, 5; @%p1 st.local.u16 [bytes+2], -2;
        and.b32 %r1, %t, 4; cvt.u64.u32 %d1, %r1; mov.u64 %d2, bytes; add.u64 %d1, %d1, %d2; st.local.u8 [%d1], 9;
        ld.local.v2.s16 {%r2, %r3}, [bytes]; add.u32 %r2, %r2, %r3; st.u32 [%own], %r2;";
    let low = |thread: u32| thread << 8 | if thread & 4 == 0 { 9 } else { 0 };
    Run::of(body).gives(|thread| low(thread) - if thread < 5 { 2 } else { 0 });
}

#[test]
fn a_vector_load_may_overwrite_its_address() {
    let body = "st.v2.u64 [%out], {0, 6}; mov.u64 %d1, %out; ld.v2.u64 {%d1, %d2}, [%d1]; st.u32 [%out], %d2;";
    assert_eq!(Run::of(body).shape(1, 1).words(1), [6]);
}

#[test]
fn an_access_outside_the_threads_memory_is_illegal() {
    let run = Run::of(&format!("st.u32 [%own+{}], 1;", 4 * (WORDS - 20)));
    let fault = run.launch().unwrap_err();
    assert_eq!((fault.kind, fault.thread), (IllegalAddress(run.out + 4 * WORDS as u64), [20, 0, 0]));
    let dynamic = ".extern .shared .align 4 .b8 dynamic[];";
    assert!(Run::with(dynamic, "st.shared.u32 [dynamic+60], 1;").launch().is_ok());
    for access in [
        "ld.u32 %r1, [0];",
        "atom.add.u32 %r1, [%out+-4], 1;",
        "st.shared.u32 [dynamic+64], 1;",
        "ld.shared.u32 %r1, [dynamic+-4];",
        "cvta.shared.u64 %d1, dynamic; ld.global.u32 %r1, [%d1];",
        ".local .u64 x; ld.local.u32 %r1, [x+16];",
        "ld.param.u32 %r1, [out+8];",
        "cvta.param.u64 %d1, out; st.u32 [%d1], 1;",
    ] {
        assert!(matches!(Run::with(dynamic, access).fault(), IllegalAddress(_)), "{access}");
    }
}

#[test]
fn an_access_is_aligned_to_its_whole_size() {
    for access in ["ld.u64 %d1, [%own];", "st.v2.u32 [%out+4], {1, 2};", ".local .u64 x; st.local.u32 [x+2], 1;"] {
        assert!(matches!(Run::of(access).fault(), MisalignedAddress(_)), "{access}");
    }
}

#[test]
fn memory_that_was_never_written_is_not_zero_in_any_block() {
    let malloc = "{ .param .b64 p; .param .b64 n; st.param.b64 [n], 4; call (p), malloc, (n); ld.param.b64 %d1, [p]; }";
    for address in [".local .u32 x; cvta.local.u64 %d1, x;", ".shared .u32 x; cvta.shared.u64 %d1, x;", malloc] {
        let body = format!("{address} ld.u32 %r1, [%d1]; st.u32 [%own], %r1; st.u32 [%d1], 0;");
        Run::of(&body).shape(5, 1).gives(|_| 0xa5a5_a5a5);
    }
}

#[test]
fn atomics_give_each_thread_its_own_old_value() {
    let body = "atom.global.add.u32 %r1, [%out], 1; mad.wide.u32 %d1, %r1, 4, %out; red.add.u32 [%d1+32], 1;
        red.max.s32 [%out+4], %t; atom.inc.u32 _, [%out+8], 6; red.add.f32 [%out+12], 0.5;
        sub.u32 %r2, 5, %t; red.min.s32 [%out+16], %r2; atom.dec.u32 _, [%out+20], 6;";
    let words = Run::of(body).shape(3, 50).words(8 + 151);
    assert_eq!(words[..6], [150, 49, 150 % 7, 75_f32.to_bits(), -44_i32 as u32, 7 - 150 % 7]);
    assert_eq!(words[8..], [&[1; 150][..], &[0]].concat());
}
