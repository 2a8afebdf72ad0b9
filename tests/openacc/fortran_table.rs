//! Every data clause against every kind of Fortran variable.
//!
//! In each cell of the table, a caller fills its `a` with 1 and passes some of it to a subroutine as `x`. That uses the
//! clause, and checks what the host sees of `x`. The caller then checks the rest of `a`.

use crate::support::{Binary, gcc_version, gnu, run, scratch};
use std::fmt::Write;

/// A column: statements in which `ITEM` is the list item, `SET n` and `ADD` write the variable, and `HOST n` checks it.
struct Usage {
    name: &'static str,
    text: &'static str,
}

const fn usage(name: &'static str, text: &'static str) -> Usage {
    Usage { name, text }
}

const ABSENT: [Usage; 8] = [
    usage("copy", "serial copy(ITEM); ADD; end serial; HOST 2"),
    usage("copyin", "serial copyin(ITEM); ADD; end serial; HOST 1"),
    usage("copyout", "serial copyout(ITEM); SET 5; end serial; HOST 5"),
    usage(
        "create",
        "data create(ITEM); serial present(ITEM); SET 3; end serial; HOST 1; update self(ITEM); end data; HOST 3",
    ),
    usage("kernels", "kernels; ADD; end kernels; HOST 2"),
    usage("data", "data copy(ITEM); serial; ADD; end serial; HOST 1; end data; HOST 2"),
    usage(
        "enter",
        "enter data copyin(ITEM); serial present(ITEM); ADD; end serial; HOST 1; exit data copyout(ITEM); HOST 2",
    ),
    usage("async", "serial copy(ITEM) async; ADD; end serial; serial copy(ITEM) async; ADD; end serial; wait; HOST 3"),
];

/// The caller has mapped all of `a`, and gets 2 back for the elements of `x`.
const PRESENT: [Usage; 9] = [
    usage("present", "serial present(ITEM); ADD; end serial; HOST 1"),
    usage("present_copy", "serial copy(ITEM); ADD; end serial; HOST 1"),
    usage("no_create", "serial no_create(ITEM); ADD; end serial; HOST 1"),
    usage("implicit", "serial; ADD; end serial; HOST 1"),
    usage("default", "serial default(present); ADD; end serial; HOST 1"),
    usage("present_kernels", "kernels; ADD; end kernels; HOST 1"),
    usage("present_data", "data present(ITEM); serial; ADD; end serial; end data; HOST 1"),
    usage(
        "present_enter",
        "enter data create(ITEM); serial present(ITEM); ADD; end serial; exit data delete(ITEM); HOST 1",
    ),
    usage(
        "update",
        "SET 7; update device(ITEM); serial present(ITEM); ADD; end serial; update self(ITEM); HOST 8; SET 2; update device(ITEM)",
    ),
];

/// A row.
#[derive(Clone, Copy)]
struct Variable {
    name: &'static str,
    /// The caller's declarations and first statements, its argument, and the values in `a`.
    caller: &'static str,
    actual: &'static str,
    whole: &'static str,
    /// What the caller maps, in order.
    mapped: &'static [&'static str],
    /// The subroutine's declaration, its list item, and the values in that.
    dummy: &'static str,
    item: &'static str,
    values: &'static str,
    /// The columns that gfortran 12 does not compile, or that mean something else for it.
    except: &'static [&'static str],
}

const MATRIX: Variable = Variable {
    name: "assumed_shape",
    caller: "real(8) :: a(6, 4)",
    actual: "a",
    whole: "a",
    mapped: &["a"],
    dummy: "real(8) :: x(:, :)",
    item: "x",
    values: "x",
    except: &[],
};
const VECTOR: Variable = Variable { caller: "real(8) :: a(9)", dummy: "real(8) :: x(:)", ..MATRIX };
/// Without a clause, it is `firstprivate`.
const SCALAR: Variable = Variable {
    name: "scalar",
    caller: "real(8) :: a",
    dummy: "real(8) :: x",
    except: &["implicit", "default"],
    ..MATRIX
};
const ALLOCATABLE: Variable = Variable {
    name: "allocatable",
    caller: "real(8), allocatable :: a(:, :); allocate(a(6, 4))",
    dummy: "real(8), allocatable :: x(:, :)",
    values: "x(:, :)",
    ..MATRIX
};
const POINTER: Variable = Variable { actual: "p", dummy: "real(8), pointer :: x(:, :)", ..MATRIX };
const DERIVED: Variable = Variable {
    name: "derived",
    caller: "type(plain) :: a",
    whole: "a%v",
    dummy: "type(plain) :: x",
    values: "x%v",
    ..MATRIX
};
const DEEP: Variable = Variable {
    caller: "type(deep) :: a; allocate(a%v(8))",
    mapped: &["a", "a%v"],
    item: "x%v",
    values: "x%v(:)",
    ..DERIVED
};

/// OpenACC wants absent data to be contiguous, and a data construct is not told of the gaps.
const GAPS: &[&str] = &["create"];
const BACKWARDS: &[&str] = &["copy", "copyin", "copyout", "create", "kernels", "data", "enter", "async", "update"];
const NO_IMPLICIT: &[&str] = &["kernels", "data", "implicit", "default", "present_kernels", "present_data"];
const ONLY_IMPLICIT: &[&str] = &[
    "copy",
    "copyin",
    "copyout",
    "create",
    "data",
    "enter",
    "async",
    "present",
    "present_copy",
    "no_create",
    "present_data",
    "present_enter",
    "update",
    "default",
];
const NO_MEMBER_IN_KERNEL: &[&str] = &[
    "copy",
    "copyin",
    "copyout",
    "create",
    "enter",
    "async",
    "present",
    "present_copy",
    "no_create",
    "present_enter",
    "update",
];

#[rustfmt::skip]
const VARIABLES: &[Variable] = &[
    SCALAR,
    Variable { name: "explicit", dummy: "real(8) :: x(n, 4)", ..MATRIX },
    Variable { name: "section", dummy: "real(8) :: x(n, 4)", item: "x(:, 2:3)", values: "x(:, 2:3)", ..MATRIX },
    Variable { name: "assumed_size", dummy: "real(8) :: x(n, *)", item: "x(:, 1:4)", values: "x(:, 1:4)", except: NO_IMPLICIT, ..MATRIX },
    MATRIX,
    Variable { name: "interior", actual: "a(2:5, :)", except: GAPS, ..MATRIX },
    Variable { name: "row", actual: "a(3, :)", dummy: "real(8) :: x(:)", except: GAPS, ..MATRIX },
    Variable { name: "step", actual: "a(1:9:2)", except: GAPS, ..VECTOR },
    Variable { name: "steps", actual: "a(2:6:2, 1:4:3)", except: GAPS, ..MATRIX },
    Variable { name: "backwards", actual: "a(9:1:-1)", except: BACKWARDS, ..VECTOR },
    Variable { name: "rows_backwards", actual: "a(6:1:-1, :)", except: BACKWARDS, ..MATRIX },
    Variable { name: "columns_backwards", actual: "a(:, 4:1:-1)", except: BACKWARDS, ..MATRIX },
    ALLOCATABLE,
    Variable { name: "allocatable_section", item: "x(:, 2:3)", values: "x(:, 2:3)", ..ALLOCATABLE },
    Variable { name: "allocatable_scalar", caller: "real(8), allocatable :: a; allocate(a)", dummy: "real(8), allocatable :: x", except: &[], ..SCALAR },
    Variable { name: "pointer", caller: "real(8), target :: a(6, 4); real(8), pointer :: p(:, :); p => a", ..POINTER },
    Variable { name: "pointer_gaps", caller: "real(8), target :: a(6, 4); real(8), pointer :: p(:, :); p => a(2:6:2, :)", ..POINTER },
    Variable { name: "pointer_section", caller: "real(8), target :: a(6, 4); real(8), pointer :: p(:, :); p => a(2:6:2, :)", item: "x(:, 2:4)", values: "x(:, 2:4)", ..POINTER },
    Variable { name: "pointer_backwards", caller: "real(8), target :: a(6, 4); real(8), pointer :: p(:, :); p => a(6:1:-1, 4:1:-2)", ..POINTER },
    Variable { name: "backwards_section", caller: "real(8), target :: a(9); real(8), pointer :: p(:); p => a(9:1:-1)", dummy: "real(8), pointer :: x(:)", item: "x(2:3)", values: "x(2:3)", ..POINTER },
    Variable { name: "pointer_components", caller: "type(plain), target :: a(5); real(8), pointer :: p(:); p => a%s", whole: "a%s", dummy: "real(8), pointer :: x(:)", ..POINTER },
    // This or the last one has a heap block's alignment, wherever the array starts.
    Variable { name: "next_components", caller: "type(plain), target :: a(5); real(8), pointer :: p(:); p => a%v(1)", whole: "a%v(1)", dummy: "real(8), pointer :: x(:)", ..POINTER },
    Variable { name: "static_components", caller: "type(plain), target, save :: a(5); real(8), pointer :: p(:); p => a%v(1)", whole: "a%v(1)", dummy: "real(8), pointer :: x(:)", ..POINTER },
    Variable { name: "components_section", caller: "type(plain), target, save :: a(5); real(8), pointer :: p(:); p => a%v(1)", whole: "a%v(1)", dummy: "real(8), pointer :: x(:)", item: "x(1:3)", values: "x(1:3)", ..POINTER },
    Variable { name: "allocated_components", caller: "type(plain), pointer :: a(:); real(8), pointer :: p(:); allocate(a(5)); p => a%v(1)", whole: "a%v(1)", dummy: "real(8), pointer :: x(:)", ..POINTER },
    Variable { name: "pointer_scalar", caller: "real(8), target :: a; real(8), pointer :: p; p => a", dummy: "real(8), pointer :: x", ..POINTER },
    Variable { name: "optional", dummy: "real(8), optional :: x(:, :)", ..MATRIX },
    Variable { name: "optional_scalar", dummy: "real(8), optional :: x", ..SCALAR },
    Variable { name: "optional_explicit", dummy: "real(8), optional :: x(n, 4)", ..MATRIX },
    Variable { name: "optional_allocatable", dummy: "real(8), allocatable, optional :: x(:, :)", ..ALLOCATABLE },
    Variable { name: "character", caller: "character(40) :: a", whole: "a(3:3)", dummy: "character(*) :: x", values: "x(3:3)", ..MATRIX },
    Variable { name: "character_step", caller: "character(5) :: a(7)", actual: "a(1:7:2)", whole: "a(:)(3:3)", dummy: "character(*) :: x(:)", values: "x(:)(3:3)", except: GAPS, ..MATRIX },
    DERIVED,
    Variable { name: "derived_step", caller: "type(plain) :: a(5)", actual: "a(1:5:2)", whole: "a%s", dummy: "type(plain) :: x(:)", values: "x%s", except: GAPS, ..MATRIX },
    Variable { name: "member", item: "x%v", except: NO_MEMBER_IN_KERNEL, ..DERIVED },
    Variable { name: "allocatable_member", dummy: "type(deep) :: x", except: NO_MEMBER_IN_KERNEL, ..DEEP },
    Variable { name: "class", dummy: "class(plain) :: x", ..DERIVED },
    Variable { name: "class_extended", caller: "type(longer) :: a", dummy: "class(plain) :: x", ..DERIVED },
    Variable { name: "class_allocatable", caller: "class(plain), allocatable :: a; allocate(a)", dummy: "class(plain), allocatable :: x", ..DERIVED },
    Variable { name: "class_pointer", caller: "class(plain), pointer :: a; allocate(a)", dummy: "class(plain), pointer :: x", ..DERIVED },
    Variable { name: "class_member", dummy: "class(deep) :: x", ..DEEP },
    Variable { name: "class_array", caller: "type(plain) :: a(5)", whole: "a%s", dummy: "class(plain) :: x(:)", values: "x%s", except: ONLY_IMPLICIT, ..MATRIX },
];

const TYPES: &str = "module types
type plain; integer :: tag; real(8) :: s, v(7); end type
type, extends(plain) :: longer; real(8) :: more(3); end type
type deep; integer :: tag; real(8), allocatable :: v(:); end type
end module
";

impl Variable {
    fn is_text(&self) -> bool {
        self.dummy.starts_with("character")
    }

    fn literal(&self, number: &str) -> String {
        if self.is_text() { format!("achar({number})") } else { number.to_owned() }
    }

    fn statement(&self, cell: &str, text: &str) -> String {
        let values = self.values;
        match text.split_once(' ').unwrap_or((text, "")) {
            ("ADD", _) if self.is_text() => format!("{values} = achar(iachar({values}) + 1)"),
            ("ADD", _) => format!("{values} = {values} + 1"),
            ("SET", number) => format!("{values} = {}", self.literal(number)),
            ("HOST", number) => {
                format!("if (any([{values}] /= {})) print *, '{cell}: not {number}'", self.literal(number))
            }
            _ => format!("!$acc {}", text.replace("ITEM", self.item)),
        }
    }

    /// A module's procedures, of which `cell` is the caller.
    fn cell(&self, cell: &str, usage: &Usage, mapped: &[&str]) -> String {
        let Self { caller, actual, whole, dummy, values, .. } = self;
        let body: Vec<_> = usage.text.split("; ").map(|text| self.statement(cell, text)).collect();
        let (one, two) = (self.literal("1"), self.literal("2"));
        let mut text =
            format!("subroutine in_{cell}(x, n, used)\ninteger :: n, used\n{dummy}\nused = size([{values}])\n");
        writeln!(
            text,
            "{}\nend subroutine\nsubroutine {cell}\ninteger :: used\n{caller}\n{whole} = {one}",
            body.join("\n")
        )
        .unwrap();
        mapped.iter().for_each(|item| writeln!(text, "!$acc enter data copyin({item})").unwrap());
        writeln!(text, "call in_{cell}({actual}, 6, used)").unwrap();
        mapped.iter().rev().for_each(|item| writeln!(text, "!$acc exit data copyout({item})").unwrap());
        if !mapped.is_empty() {
            writeln!(text, "if (count([{whole}] == {two}) /= used) print *, '{cell}: lost'").unwrap();
        }
        text + &format!("if (count([{whole}] /= {one}) > used) print *, '{cell}: gaps'\nend subroutine\n")
    }
}

/// It calls the cells in turn, and prints nothing but "done" if all is well.
fn build(cells: &[(&Variable, &Usage)]) -> Binary {
    let (mut procedures, mut calls) = (String::new(), String::new());
    for (variable, usage) in cells {
        let cell = format!("{}_and_{}", variable.name, usage.name);
        let is_mapped = PRESENT.iter().any(|own| own.name == usage.name);
        procedures += &variable.cell(&cell, usage, if is_mapped { variable.mapped } else { &[] });
        writeln!(calls, "call {cell}").unwrap();
    }
    let folder = scratch();
    let file = folder.path().join("table.f90");
    let text = format!(
        "{TYPES}module cells\nuse types\ncontains\n{procedures}end module\nuse cells\n{calls}print '(a)', 'done'\nend\n"
    );
    std::fs::write(&file, text).unwrap();
    Binary::from(gnu(&file).args(["-O0", "-ffree-line-length-none", "-fopenacc", "-foffload=disable"]))
}

#[test]
fn every_clause_is_right_for_every_kind_of_variable() {
    let row = |variable: &'static Variable| {
        let usages = ABSENT.iter().chain(&PRESENT).filter(|usage| !variable.except.contains(&usage.name));
        // gfortran 13 asks for the object to be present. From 15 the pointer's descriptor could be an allocatable's,
        // which is the doubtful case below.
        let must_be_present =
            matches!((variable.name, gcc_version()), ("class_member", 13) | ("allocated_components", 15..));
        usages.skip(if must_be_present { ABSENT.len() } else { 0 }).map(move |usage| (variable, usage))
    };
    let output = run(&mut build(&Vec::from_iter(VARIABLES.iter().flat_map(row))).on_offload()).success();
    assert_eq!(output.stdout, "done\n");
    // The five rows with sections have a kernel without a clause, in a data construct.
    let is_expected = |line: &str| line.contains("The kernel must keep to that section");
    assert!(output.stderr.lines().all(is_expected) && output.stderr.lines().count() == 5, "{}", output.stderr);
}

#[test]
fn a_dummy_array_that_runs_backwards_cannot_be_copied() {
    let variable = VARIABLES.iter().find(|own| own.name == "backwards").unwrap();
    for usage in [&ABSENT[0], &PRESENT[8]] {
        run(&mut build(&[(variable, usage)]).on_offload())
            .exits(1)
            .says(&["runs backwards", "the array that it is a slice of"]);
    }
}

#[test]
fn an_array_that_is_really_only_partly_present_is_still_refused() {
    for (dummy, caller, actual, mapped) in [
        ("real(8) :: x(n, 4)", "real(8) :: a(6, 4)", "a", &["a(:, 1:3)"]),
        ("real(8) :: x(:, :)", "real(8) :: a(6, 4)", "a", &["a(:, 1:3)"]),
        ("real(8) :: x(:)", "real(8) :: a(9)", "a", &["a(1:8)"]),
        ("real(8) :: x(:)", "real(8) :: a(9)", "a(2:9)", &["a(1:8)"]),
    ] {
        let variable = Variable { dummy, caller, actual, mapped, ..MATRIX };
        run(&mut build(&[(&variable, &PRESENT[0])]).on_offload()).exits(1).says(&["extends"]);
    }
}

#[test]
fn a_doubtful_array_gets_a_warning() {
    let steps = Variable { actual: "a(2:6:2, 1:4:3)", dummy: "real(8) :: x(0:, 0:)", ..MATRIX };
    let output = run(&mut build(&[(&steps, &PRESENT[0])]).on_offload()).success();
    assert_eq!(output.says(&["is taken as a slice with a step"]).stdout, "done\n");
    let components = Variable {
        caller: "type(plain), pointer :: a(:); real(8), pointer :: p(:); allocate(a(2)); p => a(2:2)%s",
        whole: "a%s",
        dummy: "real(8), pointer :: x(:)",
        ..POINTER
    };
    run(&mut build(&[(&components, &ABSENT[0])]).on_offload()).success().says(&["map that other array first"]);
}

#[test]
fn an_update_can_have_the_last_row() {
    let update = usage("update", "kernels; SET 2; end kernels; HOST 1; update self(ITEM); HOST 2");
    let explicit = Variable { dummy: "real(8) :: x(n, 4)", ..MATRIX };
    let rows = [ALLOCATABLE, explicit].map(|whole| Variable { item: "x(6:6, :)", values: "x(6:6, :)", ..whole });
    let output = run(&mut build(&[(&rows[0], &update), (&rows[1], &update)]).on_offload()).success();
    assert_eq!((&*output.stdout, &*output.stderr), ("done\n", ""));
}
