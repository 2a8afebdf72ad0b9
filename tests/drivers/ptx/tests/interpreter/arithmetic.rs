//! Results that follow from the PTX manual and IEEE 754.

use crate::support::Run;

/// Each line of `table` is statements, and then `=` and the bits that they leave in `%r1`, or in `%d1` if there are 16
/// digits. In them `%v` stands for the number after `<-`, both as a constant and as a value that a warp computes with.
#[track_caller]
fn check(table: &str) {
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (statements, rest) = line.split_once("<-").unwrap();
        let (operand, expected) = rest.split_once("= ").unwrap();
        let (result, words) = if expected.len() == 16 { ("b64 [%out], %d1", 2) } else { ("b32 [%out], %r1", 1) };
        for first in ["mov.b64 %v, %d9;", "setp.eq.u32 %p7, %t, 9; selp.b64 %v, 0, %d9, %p7;"] {
            let store = format!("setp.eq.u32 %p7, %t, 5; @%p7 st.{result};");
            let body = format!(".reg .b64 %v; mov.b64 %d9, {operand}; {first} {statements}; {store}");
            let found = Run::of(&body).launch().unwrap_or_else(|fault| panic!("{fault}"));
            assert_eq!(
                String::from_iter(found[..words].iter().rev().map(|word| format!("{word:08x}"))),
                expected,
                "{line}"
            );
        }
    }
}

#[test]
fn integers_ignore_the_bits_above_their_type() {
    check(
        "shr.u32 %r1, %v, 4                        <- 0x5fffffff0 = 0fffffff
         shr.s32 %r1, %v, 4                        <- 0x580000000 = f8000000
         shr.s32 %r1, -8, %v                       <- 0x100000040 = ffffffff
         shl.b32 %r1, 1, %v                        <- 32 = 00000000
         div.s32 %r1, %v, 2                        <- 0x1fffffff9 = fffffffd
         rem.u32 %r1, %v, 10                       <- 0x100000017 = 00000003
         div.s32 %r1, 0x80000000, %v               <- -1 = 80000000
         min.s16 %r1, %v, 1; cvt.s32.s16 %r1, %r1  <- 0x18000 = ffff8000
         set.lt.u32.u32 %r1, %v, 2                 <- 0x100000001 = ffffffff
         cvt.u32.s8 %r1, %v                        <- 0x180 = ffffff80
         cvt.u64.u32 %d1, %v                       <- -1 = 00000000ffffffff
         cvt.sat.u8.s32 %r1, %v                    <- 300 = 000000ff",
    );
}

#[test]
fn wide_products_carries_and_bit_fields() {
    check(
        "mul.hi.u64 %d1, %v, %v                    <- -1 = fffffffffffffffe
         mul.hi.s32 %r1, %v, 2                     <- 0x80000000 = ffffffff
         mad.wide.s32 %d1, %v, 4, 1                <- 0xffffffff = fffffffffffffffd
         add.cc.u32 %r2, %v, 1; addc.u32 %r1, 5, 0 <- 0xffffffff = 00000006
         sub.cc.u32 %r2, %v, 1; subc.u32 %r1, 5, 0 <- 0 = 00000004
         mad.lo.cc.u32 %r2, %v, %v, -1; madc.hi.u32 %r1, %v, %v, 0 <- -1 = ffffffff
         vsub.u32.u32.u32.add %r1, %v, 9, 3        <- 7 = 00000001
         bfe.s32 %r1, %v, 4, 8                     <- 0x1f00 = fffffff0
         bfi.b32 %r1, %v, -1, 8, 4                 <- 0x35 = fffff5ff
         clz.b64 %r1, %v                           <- 1 = 0000003f
         bfind.s32 %r1, %v                         <- -5 = 00000002
         prmt.b32 %r1, %v, 0x77665544, 0x7b40      <- 0x83221100 = 77ff4400
         shf.l.wrap.b32 %r1, %v, 1, 36             <- 0xa0000000 = 0000001a
         lop3.b32 %r1, %v, 0xcc, 0xaa, 0x1a        <- 0xf0 = 0000001a
         mov.b64 {%r2, %r3}, %v; mov.b64 %d1, {%r3, %r2} <- 0x100000002 = 0000000200000001",
    );
}

#[test]
fn floats_round_once_in_the_direction_that_is_asked() {
    check(
        "add.rp.f32 %r1, %v, 0f00000001            <- 0x3f800000 = 3f800001
         add.rz.f32 %r1, %v, 0f80000001            <- 0x3f800000 = 3f7fffff
         sub.rm.f32 %r1, %v, %v                    <- 0x3f800000 = 80000000
         mul.rz.f32 %r1, %v, %v                    <- 0x7f000000 = 7f7fffff
         fma.rn.f32 %r1, %v, %v, 0fbf800002        <- 0x3f800001 = 28800000
         fma.rm.f64 %d1, %v, %v, 0d8000000000000001 <- 0x3ff0000000000000 = 3fefffffffffffff
         div.rp.f64 %d1, 1.0, %v                   <- 0x4008000000000000 = 3fd5555555555556
         sqrt.rn.f64 %d1, %v                       <- 0x4000000000000000 = 3ff6a09e667f3bcd
         sqrt.rz.f64 %d1, %v                       <- 0x4000000000000000 = 3ff6a09e667f3bcc
         cvt.rp.f32.s64 %r1, %v                    <- 0x4000000000000001 = 5e800001
         cvt.rn.f32.u64 %r1, %v                    <- 0x8000008000000001 = 5f000001
         cvt.rn.f16.f32 %r1, %v; cvt.u32.u16 %r1, %r1 <- 0x477ff000 = 00007c00
         cvt.f32.f16 %r1, %v                       <- 1 = 33800000
         cvt.rni.s32.f32 %r1, %v                   <- 0x40200000 = 00000002
         cvt.rmi.f64.f64 %d1, %v                   <- 0xbfe0000000000000 = bff0000000000000",
    );
}

#[test]
fn floats_at_their_limits() {
    check(
        "add.f32 %r1, %v, 1.0                      <- 0xffc00001 = 7fffffff
         add.ftz.f32 %r1, %v, %v                   <- 0x80400000 = 80000000
         add.sat.f32 %r1, %v, 1.0                  <- 0x3f800000 = 3f800000
         min.f32 %r1, %v, 2.0                      <- 0x7fc00000 = 40000000
         max.f64 %d1, %v, 0.0                      <- 0x8000000000000000 = 0000000000000000
         copysign.f32 %r1, %v, 2.0                 <- 0x80000000 = c0000000
         set.ltu.u32.f32 %r1, %v, 0.0              <- 0x7fc00000 = ffffffff
         set.ne.u32.f32 %r1, %v, 0.0               <- 0x7fc00000 = 00000000
         cvt.rzi.s32.f32 %r1, %v                   <- 0x7fc00000 = 00000000
         cvt.rzi.s32.f64 %r1, %v                   <- 0x7fe0000000000000 = 7fffffff
         cvt.rzi.u32.f32 %r1, %v                   <- 0xc0000000 = 00000000
         ex2.approx.ftz.f32 %r1, %v                <- 0x40400000 = 41000000
         rcp.approx.ftz.f64 %d1, %v                <- 0x4008000000000001 = 3fd5555500000000",
    );
}

#[test]
fn pairs_of_halves_do_not_affect_each_other() {
    check(
        "add.s16x2 %r1, %v, 0x10001                <- 0x2ffff = 00030000
         max.s16x2 %r1, %v, 0                      <- 0x58000 = 00050000
         fma.rn.f16x2 %r1, %v, %v, %v              <- 0x40003c00 = 46004000
         cvt.rn.bf16x2.f32 %r1, %v, 2.0            <- 0x3f818000 = 3f824000
         setp.gt.f16x2 %p1|%p2, %v, 0; selp.b32 %r1, 1, 0, %p1; @%p2 or.b32 %r1, %r1, 2 <- 0x3c003c00 = 00000003",
    );
}

#[test]
fn a_comparison_is_combined_with_a_predicate_that_it_also_sets() {
    let body = "and.b32 %r2, %t, 1; setp.eq.u32 %p1, %r2, 1; setp.lt.and.u32 %p1|%p2, %t, 16, %p1;
        selp.u32 %r1, 1, 0, %p1; @%p2 add.u32 %r1, %r1, 2; st.u32 [%own], %r1;";
    Run::of(body).gives(|lane| lane % 2 * (1 + lane / 16));
}
