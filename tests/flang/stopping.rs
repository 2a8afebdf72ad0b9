//! A fatal error loses no output of a Fortran runtime that is linked statically.

use super::build;
use crate::support::{Binary, flags, gnu, run, run_into, scratch, source};
use std::fs::{self, File};
use std::process::Command;

fn assert_output_survives(program: &Binary) {
    for symbols in ["--strip-debug", "--strip-all"] {
        run(Command::new("strip").args([symbols, program.name()])).success();
        for surroundings in ["parallel", "print", "write"] {
            let folder = scratch();
            let output = File::create(folder.path().join("output.txt")).unwrap();
            run_into(program.alone().arg(surroundings).current_dir(&folder), output).exits(1).says(&["extends"]);
            let texts = ["output.txt", "results.txt"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap());
            let texts = texts.each_ref().map(|text| text.trim_end());
            assert_eq!(texts, ["to standard output", "to a file"], "{symbols} {surroundings}");
        }
    }
}

#[test]
fn flangs_units_are_closed() {
    assert_output_survives(&build("flang/stopping.f90", &[]));
}

#[test]
fn static_gfortrans_units_are_closed() {
    let mut compiler = gnu(&source("flang/stopping.f90"));
    let own = flags(&[compiler.get_program().to_str().unwrap(), "--openmp"]);
    assert_output_survives(&Binary::from(compiler.arg("-static-libgfortran").args(own)));
}
