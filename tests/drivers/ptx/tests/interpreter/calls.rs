//! Calls, stacks, and the functions that the driver supplies.

use crate::support::Run;
use ptx::FaultKind;

const SUM: &str = ".func (.param .b32 r) sum(.param .b32 n) {
    .reg .b32 %n, %s; .reg .pred %p; .local .u32 kept;
    ld.param.b32 %n, [n]; st.local.u32 [kept], %n; st.param.b32 [r], 0; setp.eq.u32 %p, %n, 0; @%p ret;
    { .param .b32 a, b; sub.u32 %n, %n, 1; st.param.b32 [a], %n; call (b), sum, (a); ld.param.b32 %s, [b]; }
    ld.local.u32 %n, [kept]; add.u32 %s, %s, %n; st.param.b32 [r], %s; ret; }";

/// Calls `function` with `argument`, and stores the result in the thread's word.
fn call(function: &str, argument: &str) -> String {
    format!(
        "{{ .param .b32 a, b; st.param.b32 [a], {argument}; call (b), {function}, (a);
        ld.param.b32 %r1, [b]; }} st.u32 [%own], %r1;"
    )
}

fn string(name: &str, text: &str) -> String {
    format!(".global .u8 {name}[] = {{{}0}};", String::from_iter(text.bytes().map(|byte| format!("{byte},"))))
}

#[test]
fn lanes_recurse_to_different_depths_up_to_the_limit() {
    Run::with(SUM, &call("sum", "%t")).shape(1, 40).gives(|thread| thread * (thread + 1) / 2);
    assert_eq!(Run::with(SUM, &call("sum", "200")).fault(), FaultKind::StackOverflow);
}

#[test]
fn a_frame_that_is_not_recursive_gets_its_room() {
    let large = ".func f { .local .u32 array[9000]; st.local.u32 [array+35996], 1; }";
    assert!(Run::with(large, "call f;").launch().is_ok());
    assert_eq!(Run::of(".local .b8 array[600000];").fault(), FaultKind::StackOverflow);
}

#[test]
fn lanes_call_different_functions_through_one_pointer() {
    let declarations = format!(
        "{SUM} .func (.param .b32 r) seven(.param .b32 n) {{ st.param.b32 [r], 7; }}
        .global .u64 table[2] = {{sum, seven}};"
    );
    let choose = "and.b32 %r1, %t, 1; mad.wide.u32 %d1, %r1, 8, table; ld.u64 %d1, [%d1];";
    let body = format!("{choose} shape: .callprototype (.param .b32 _) _ (.param .b32 _); {}", call("%d1", "4"));
    Run::with(&declarations, &body).gives(|thread| [10, 7][thread as usize % 2]);
}

#[test]
fn a_call_of_anything_but_a_function_faults() {
    for target in ["0", "%out", "sum+8", "k"] {
        let run = Run::with(SUM, &format!("mov.u64 %d1, {target}; {}", call("%d1", "1")));
        assert!(matches!(run.fault(), FaultKind::IllegalInstructionPointer(_)), "{target}");
    }
}

#[test]
fn a_structure_is_passed_by_value_and_has_an_address() {
    let function = ".func (.param .align 4 .b8 r[12]) f(.param .align 4 .b8 s[12]) { .reg .b32 %a, %b; .reg .b64 %p;
        ld.param.s8 %a, [s+5]; mov.b64 %p, s; ld.local.u32 %b, [%p+8]; st.param.v2.b32 [r], {%a, %b}; }";
    let body =
        "{ .param .align 4 .b8 s[12], r[12]; st.param.b8 [s+5], -1; st.param.b8 [s+4], 1; st.param.b32 [s+8], %t;
        call (r), f, (s); ld.param.v2.b32 {%r1, %r2}, [r]; } mul.lo.u32 %r1, %r1, %r2; st.u32 [%own], %r1;";
    Run::with(function, body).gives(u32::wrapping_neg);
}

#[test]
fn parameters_may_be_registers() {
    let function = ".func (.reg .u32 %z) minus(.reg .u32 %x, .reg .u32 %y) { sub.u32 %z, %x, %y; }";
    Run::with(function, "mov.u32 %r2, 50; call (%r1), minus, (%r2, %t); st.u32 [%own], %r1;").gives(|lane| 50 - lane);
}

#[test]
fn alloca_lasts_across_calls_until_the_stack_is_restored() {
    let body = |restore: &str| {
        format!(
            "mov.u32 %r5, 0; again: stacksave.u64 %d1; mad.wide.u32 %d2, %t, 8, 8; alloca.u64 %d3, %d2, 16;
            add.u64 %d3, %d3, %d2; st.local.u32 [%d3+-4], %t; {} ld.local.u32 %r1, [%d3+-4]; st.u32 [%own], %r1;
            {restore} add.u32 %r5, %r5, 1; setp.lt.u32 %p1, %r5, 9; @%p1 bra again;",
            call("sum", "3")
        )
    };
    Run::with(SUM, &body("stackrestore.u64 %d1;")).gives(|thread| thread);
    assert_eq!(Run::with(SUM, &body("")).fault(), FaultKind::StackOverflow);
}

#[test]
fn the_heap_has_its_limit_and_takes_back_what_is_freed() {
    let malloc = |size| {
        format!("{{ .param .b64 p, n; st.param.b64 [n], {size}; call (p), malloc, (n); ld.param.b64 %d1, [p]; }}")
    };
    let free = "{ .param .b64 p; st.param.b64 [p], %d1; call free, (p); }";
    let count = "setp.ne.u64 %p1, %d1, 0; @%p1 red.add.u32 [%out], 1;";
    let body = [&malloc(250), count, free, &malloc(4096), count, free].concat();
    assert_eq!(Run::of(&body).words(1), [16 + 1]);
    assert!(matches!(Run::of(&[&malloc(1), free, free].concat()).fault(), FaultKind::IllegalAddress(_)));
}

#[test]
fn printf_converts_as_the_c_library_does() {
    let double = |value: f64| format!("f64 0d{:016x}", value.to_bits());
    for (format, argument, expected) in [
        ("%d%%|%y", "u32 -5".into(), "-5%|%y"),
        ("%+06d|", "u32 42".into(), "+00042|"),
        ("%-6.3u|", "u32 7".into(), "007   |"),
        ("%#llX", "u64 0xabc00000000".into(), "0XABC00000000"),
        ("%hhd", "u32 255".into(), "-1"),
        ("%#o", "u32 8".into(), "010"),
        ("%3c", "u32 65".into(), "  A"),
        ("%5.2s", "u64 word".into(), "   wo"),
        ("%s", "u64 0".into(), "(null)"),
        ("%p", "u64 16".into(), "0x10"),
        ("%08.2f", double(-2.675), "-0002.67"),
        ("%E", double(12345.678), "1.234568E+04"),
        ("%g", double(0.0001), "0.0001"),
        ("%g", double(999_999.5), "1e+06"),
        ("%#.3g", double(100.0), "100."),
        ("%05f", double(f64::INFINITY), "  inf"),
        ("%a", double(0.75), "0x1.8p-1"),
        ("%.1a", double(1.999), "0x2.0p+0"),
    ] {
        let (kind, value) = str::split_once(&argument, ' ').unwrap();
        let body = format!(
            ".local .u64 list; st.local.{kind} [list], {value}; cvta.local.u64 %d1, list;
            {{ .param .b64 f, a; .param .b32 r; st.param.b64 [f], format; st.param.b64 [a], %d1;
            call (r), vprintf, (f, a); ld.param.b32 %r1, [r]; }} st.u32 [%own], %r1;"
        );
        let run = Run::with(&[string("format", format), string("word", "word")].concat(), &body).shape(1, 2);
        assert_eq!(run.launch().unwrap()[..2], [1, 1]);
        assert_eq!(String::from_utf8_lossy(&run.gpu.output.lock().unwrap()), expected.repeat(2));
    }
}

#[test]
fn an_assertion_has_cudas_message() {
    let strings = [string("condition", "x > 0"), string("file", "a.c"), string("function", "f")].concat();
    let body = ".param .b64 %a<2>, d; .param .b32 c; st.param.b64 [%a0], condition; st.param.b64 [%a1], file;
        st.param.b32 [c], 12;
        st.param.b64 [d], function; setp.eq.u32 %p1, %r0, 35; @%p1 call __assertfail, (%a0, %a1, c, d);";
    let message = "a.c:12: f: block: [1,0,0], thread: [3,0,0] Assertion `x > 0` failed.";
    assert_eq!(Run::with(&strings, body).shape(2, 32).fault(), FaultKind::Assertion(message.into()));
    assert_eq!(Run::of("trap;").fault(), FaultKind::Trap);
}
