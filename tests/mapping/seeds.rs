//! The generated programs on CPU devices and isolated ones, and on LLVM's runtime, which tests the model.

use crate::support::generated::{Compiler, Language, Runner, check};
use crate::support::{Binary, Clang, LLVM_LIBRARIES};
use std::rc::Rc;

fn on(kind: &'static str, program: &Rc<Binary>) -> Runner {
    let program = Rc::clone(program);
    Runner::new(kind, move || {
        let mut command = program.on_offload();
        command.env("OFFLOAD_DEVICE_KINDS", kind);
        command
    })
}

#[test]
fn openmp() {
    check(Language::OpenMp, |source| {
        let program = Rc::new(Binary::offloading(Clang::V22, source.to_str().unwrap(), &["-O0"]));
        vec![
            on("cpu", &program),
            on("isolated", &program),
            Runner::new("LLVM", move || program.on_llvm()).on_peer(LLVM_LIBRARIES),
        ]
    });
}

#[test]
fn openacc() {
    check(Language::OpenAcc, |source| {
        let program = Rc::new(Binary::for_libgomp(source.to_str().unwrap(), &[]));
        vec![on("cpu", &program), on("isolated", &program)]
    });
}

#[test]
fn gcc_openmp() {
    Compiler::Gcc.check();
}

#[test]
fn gcc_openmp_in_fortran() {
    Compiler::Gfortran.check();
}

#[test]
fn flang() {
    Compiler::Flang.check();
}
