//! The Fortran form of those OpenMP directives that name only array sections. The others stay in C, on the same data.

use crate::Language;
use crate::clause::Construct;
use crate::directive::{Directive, Shape};

/// `digest`, `fill` and `run` are the interpreter's.
pub(crate) const MODULE: &str = "module interpreter
  use iso_c_binding
  implicit none
  interface
    integer(c_long) function digest(input, length, addend, delay) bind(c)
      import
      !$omp declare target
      integer(c_long) :: input
      integer(c_long), value :: length, delay
      real(c_double), value :: addend
    end function
    subroutine fill(output, length, width, factor, value) bind(c)
      import
      !$omp declare target
      integer(c_long) :: output
      integer(c_long), value :: length, width, factor, value
    end subroutine
    subroutine run(thread) bind(c, name='run_body')
      import
      type(c_ptr), value :: thread
    end subroutine
  end interface
end module

";

const ARGUMENTS: &str = "device, queue, after, addend, factor, delay, width";

pub(crate) fn has_form(directive: &Directive) -> bool {
    let is_named_section = |index: usize| {
        let item = directive.items[index];
        item.shape == Shape::Section && !item.clause.text.is_empty()
    };
    directive.language == Language::OpenMp && (0..directive.items.len()).all(is_named_section)
}

fn item_arguments(directive: &Directive) -> String {
    (0..directive.items.len()).map(|i| format!(", a{i}, lo{i}, n{i}")).collect()
}

/// A C statement that calls the subroutine.
pub(crate) fn call(number: usize, directive: &Directive) -> String {
    let sum = if directive.has_sum() { "&sum" } else { "NULL" };
    let items = ", word *, long, long".repeat(directive.items.len());
    format!(
        "{{ void fortran_{number}(void *, word *, int, char *, char *, double, long, long, long{items});\n    \
         fortran_{number}(step->thread, {sum}, {ARGUMENTS}{}); }}",
        item_arguments(directive)
    )
}

pub(crate) fn subroutine(number: usize, directive: &Directive) -> String {
    let (mut pragma, mut items) = (directive.text().replace("#pragma ", "!$").replace('*', ""), String::new());
    for i in 0..directive.items.len() {
        pragma = pragma.replace(&format!("[lo{i}:n{i}]"), &format!("(lo{i}:lo{i}+n{i}-1)"));
        items +=
            &format!("  integer(c_long), value :: lo{i}, n{i}\n  integer(c_long), target :: a{i}(0:lo{i}+n{i}-1)\n");
    }
    let digest = "digest(a0(lo0), n0, addend, delay)";
    let block = match directive.construct {
        Construct::Region => "  call run(thread)\n  !$omp end target data\n".to_owned(),
        Construct::Kernel if directive.has_sum() => format!("  sum = sum + {digest}\n  !$omp end target\n"),
        Construct::Kernel => format!("  call fill(a1(lo1), n1, width, factor, {digest})\n  !$omp end target\n"),
        _ => String::new(),
    };
    format!(
        "subroutine fortran_{number}(thread, sum, {ARGUMENTS}{}) bind(c)
  use interpreter
  type(c_ptr), value :: thread
  integer(c_long), target :: sum
  integer(c_int), value :: device
  character(c_char), target :: queue, after
  real(c_double), value :: addend
  integer(c_long), value :: factor, delay, width
{items}  {}
{block}end subroutine

",
        item_arguments(directive),
        pragma.replace(") ", ") &\n  !$omp& "),
    )
}
