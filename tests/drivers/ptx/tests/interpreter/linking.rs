//! Symbols, declarations and initial values.

use crate::support::{Gpu, Run, kernel, text};
use ptx::{FaultKind, Header, LinkError, LoadError, Module, Program};

fn link(texts: &[&str]) -> Result<Program, LinkError> {
    Program::link(texts.iter().map(|declarations| text(declarations)).collect())
}

fn function(linkage: &str, name: &str, value: &str) -> String {
    format!("{linkage} .func (.param .b32 r) {name}() {{ .reg .b32 %v; {value}; st.param.b32 [r], %v; ret; }}")
}

#[test]
fn a_strong_definition_replaces_weak_ones_and_private_names_do_not_collide() {
    let call = "{ .param .b32 r; call (r), f; ld.param.b32 %r1, [r]; }
        ld.global.u32 %r2, [own]; st.v2.u32 [%out], {%r1, %r2};";
    let first = [".global .u32 own = 1;", &function(".weak", "f", "mov.u32 %v, 7"), &kernel(call)].concat();
    let second = [".global .u32 own = 2;", &function(".visible", "f", "ld.global.u32 %v, [own]")].concat();
    let third = function(".weak", "f", "mov.u32 %v, 8");
    assert_eq!(Run::linked(vec![text(&first), text(&second), text(&third)]).words(2), [2, 1]);
}

#[test]
fn the_largest_common_variable_wins_and_only_it_is_listed() {
    let program = link(&[".common .global .u32 c[2];", ".common .global .u32 c[5];", ".weak .global .u32 c;"]).unwrap();
    assert_eq!(Vec::from_iter(program.variables().map(|(_, variable)| variable.size)), [20]);
}

#[test]
fn bad_texts_are_refused() {
    let twice = ".visible .global .u32 x;";
    assert_eq!(link(&[twice, twice]).unwrap_err(), LinkError::Duplicate("x".into()));
    assert_eq!(Program::link(vec!["\x7fELF".into()]).unwrap_err(), LinkError::NotPtx { text: 0 });
    assert!(matches!(link(&["", "\n.global .u33 x;"]), Err(LinkError::Syntax { text: 1, line: 5, .. })));
    assert!(matches!(link(&[".entry k() { {"]), Err(LinkError::Syntax { .. })));
    let program = link(&[".extern .global .u32 x; .global .u64 p = generic(x);"]).unwrap();
    assert_eq!(Module::load(program.into(), &Gpu::default()).err(), Some(LoadError::Undefined("x".into())));
}

#[test]
fn an_undefined_function_matters_only_if_a_kernel_reaches_it() {
    let declarations = ".extern .func missing; .extern .func exit; .func unused { call missing; }";
    assert_eq!(link(&[&[declarations, &kernel("exit;")].concat()]).unwrap().check_references(), Ok(()));
    let run = Run::with(declarations, "call unused;");
    assert_eq!(run.module.program().check_references(), Err(LinkError::Undefined("missing".into())));
    assert_eq!(run.fault(), FaultKind::UnknownInstruction("`missing` is not defined".into()));
    Run::with(".weak .func absent;", "mov.u64 %d1, absent; add.u64 %d1, %d1, 5; st.u32 [%own], %d1;").gives(|_| 5);
}

#[test]
fn a_kernel_has_its_layout_bounds_and_shared_bytes() {
    let program = link(&[".shared .u32 used[3]; .shared .u32 unused[100]; .func f { st.shared.u32 [used], 1; }\0\
        .entry k(.param .u8 a, .param .u64 .ptr .align 1 b, .param .align 4 .b8 c[6]) .maxntid 8, 4 // }\0{\0\
        .shared .align 8 .b8 inside[8]; // }\0 st.shared.u8 [inside], 1; call f; }"])
    .unwrap();
    let (id, kernel) = program.kernel("k").unwrap();
    assert_eq!((&kernel.parameters[..], kernel.max_threads), (&[0..1, 8..16, 16..22][..], Some(32)));
    assert_eq!(program.shared_bytes(id), 24);
    assert_eq!(program.headers(), [Header { version: (8, 0), target: 90 }]);
}

#[test]
fn initial_values_hold_numbers_and_addresses() {
    let run = Run::with(
        ".func f {} .global .f32 numbers[4] = {1.5, 0f40000000, -2}; .global .u64 pointers[] = {generic(numbers)+4, f};
         .global .u8 packed[4] = {7, 0xFF(generic(numbers)+3), 0xFF0000000000(numbers)};",
        "",
    );
    let address = |name| run.module.address(run.module.program().variable(name).unwrap().0);
    assert_eq!(run.gpu.read(address("numbers")), [1.5, 2.0, -2.0, 0.0].map(f32::to_bits));
    assert_eq!(run.gpu.read(address("packed"))[0], 0x20_03_07);
    let words = run.gpu.read(address("pointers"));
    let pointer = |index: usize| u64::from(words[2 * index + 1]) << 32 | u64::from(words[2 * index]);
    assert_eq!((pointer(0), run.module.function_at(pointer(1))), (address("numbers") + 4, Some("f")));
}

#[test]
fn a_string_can_be_read_a_word_at_a_time() {
    Run::with(".const .align 8 .u8 s[2] = {65, 0};", "ld.u64 %d1, [s]; st.u16 [%own], %d1;").gives(|_| 65);
}

#[test]
fn an_unknown_instruction_stops_the_thread_that_reaches_it() {
    for statement in ["frobnicate.u32 %r1;", "add.weird.u32 %r1, %r1, 1;", "add.u32 %r1, %r99, 1;", "bra nowhere;"] {
        let run = Run::of(&format!("setp.eq.u32 %p1, %t, 37;\n@%p1 {statement}"));
        assert!(run.launch().is_ok());
        assert_eq!(run.module.unknown_instructions().len(), 1);
        let fault = run.shape(1, 64).launch().unwrap_err();
        assert!(matches!(fault.kind, FaultKind::UnknownInstruction(_)), "{fault}");
        assert_eq!((&*fault.function, fault.thread, fault.line), ("k", [37, 0, 0], 7));
        assert_eq!(fault.statement, format!("@%p1 {statement}"));
    }
}
