//! Writes programs as one C file. Its argument is the number of the program to run, which prints its result.

use super::program::{Clause, Kernel, Length, Lifetime, NAMES, Part, Program, Queue, Side, Step, Storage};
use crate::Language::{self, OpenAcc, OpenMp};

const HEAD: &str = "#include <stdio.h>\n#include <stdlib.h>\ntypedef unsigned long word;\nchar queues[3];\n\n";

pub(super) fn of<'a>(programs: impl IntoIterator<Item = &'a Program>, language: Language) -> String {
    let (mut kernels, mut functions, mut table) = (Vec::new(), String::new(), String::new());
    for (number, program) in programs.into_iter().enumerate() {
        let body = Writer { program, language, kernels: &mut kernels }.steps(&program.steps);
        let len = program.len;
        let declare = |(name, storage): (&&str, Storage)| match storage {
            Storage::Heap => format!("  word *{name} = malloc({len} * sizeof(word));\n"),
            Storage::Static => format!("  static word {name}[{len}];\n"),
            Storage::Stack => format!("  word {name}[{len}];\n"),
        };
        functions += &format!(
            "__attribute__((noinline)) word steps_{number}({}) {{\n  word result = 0;\n{body}  return result;\n}}\n\n\
             static word program_{number}(void) {{\n{}  return steps_{number}({});\n}}\n\n",
            parameters(&NAMES),
            String::from_iter(NAMES.iter().zip(program.storage).map(declare)),
            NAMES.join(", ")
        );
        table += &format!("program_{number}, ");
    }
    let define = |(number, kernel)| format!("__attribute__((noinline)) void kernel_{number}{kernel}");
    format!(
        "{HEAD}{}{functions}int main(int argc, char **argv) {{\n  word (*programs[])(void) = {{{table}}};\n  \
         printf(\"%lu\\n\", programs[argc > 1 ? atoi(argv[1]) : 0]());\n}}\n",
        String::from_iter(kernels.iter().enumerate().map(define))
    )
}

fn parameters(names: &[&str]) -> String {
    Vec::from_iter(names.iter().map(|name| format!("word *{name}"))).join(", ")
}

struct Writer<'a> {
    program: &'a Program,
    language: Language,
    /// Each from its parameters on. Programs share them, since compiling them is what takes time.
    kernels: &'a mut Vec<String>,
}

impl Writer<'_> {
    fn steps(&mut self, steps: &[Step]) -> String {
        steps.iter().map(|step| self.step(step)).collect()
    }

    fn step(&mut self, step: &Step) -> String {
        match *step {
            Step::Write { array, part, value } => format!("{} {}[i] = {value};\n", self.each(part), NAMES[array]),
            Step::Read { array, part } => format!("{} result += {}[i];\n", self.each(part), NAMES[array]),
            Step::Kernel(ref kernel) => self.kernel(kernel),
            Step::Update { array, part, to, queue } => {
                let words = match to {
                    Side::Device => self.choose("omp target update to", "acc update device"),
                    Side::Host => self.choose("omp target update from", "acc update self"),
                };
                let elements = self.program.elements(part.cells());
                format!("#pragma {words}({}[{}:{}]){}\n", NAMES[array], elements.start, elements.len(), self.on(queue))
            }
            Step::Wait => format!("#pragma {}\n", self.choose("omp taskwait", "acc wait")),
            Step::Keep { lifetime: Lifetime::Region, ref clauses, ref steps } => {
                let clauses = String::from_iter(clauses.iter().map(|&clause| self.clause(clause, "alloc", "create")));
                format!(
                    "#pragma {}{clauses}\n  {{\n{}  }}\n",
                    self.choose("omp target data", "acc data"),
                    self.steps(steps)
                )
            }
            Step::Keep { lifetime: Lifetime::EnterAndExit, ref clauses, ref steps } => {
                let enter = |&clause| self.clause(Clause { copies_out: false, ..clause }, "alloc", "create");
                let exit = |&clause| self.clause(Clause { copies_in: false, ..clause }, "release", "delete");
                let [enter, exit]: [String; 2] =
                    [clauses.iter().map(enter).collect(), clauses.iter().map(exit).collect()];
                let prefix = self.choose("omp target", "acc");
                format!("#pragma {prefix} enter data{enter}\n{}#pragma {prefix} exit data{exit}\n", self.steps(steps))
            }
        }
    }

    fn kernel(&mut self, kernel: &Kernel) -> String {
        let names @ [input, output] = [NAMES[kernel.input], NAMES[kernel.output]];
        let old = if kernel.accumulates { format!("3 * {output}[i] + ") } else { String::new() };
        let text = format!(
            "({}) {{\n#pragma {}{}{}\n{} {output}[i] = {old}{input}[i] + {};\n}}\n\n",
            parameters(&names),
            self.choose("omp target teams distribute parallel for", "acc parallel loop"),
            String::from_iter(kernel.clauses.iter().map(|&clause| self.clause(clause, "alloc", "create"))),
            self.on(kernel.queue),
            self.each(kernel.part),
            kernel.addend
        );
        let number = self.kernels.iter().position(|known| *known == text).unwrap_or_else(|| {
            self.kernels.push(text);
            self.kernels.len() - 1
        });
        format!("  kernel_{number}({input}, {output});\n")
    }

    /// The last two are each language's word for a clause that copies nothing.
    fn clause(&self, clause: Clause, in_openmp: &'static str, in_openacc: &'static str) -> String {
        let word = match (clause.copies_in, clause.copies_out) {
            (true, true) => self.choose("tofrom", "copy"),
            (true, false) => self.choose("to", "copyin"),
            (false, true) => self.choose("from", "copyout"),
            (false, false) => self.choose(in_openmp, in_openacc),
        };
        let len = match clause.length {
            Length::Right => self.program.len,
            Length::OneShort => self.program.len - 1,
            Length::OneOver => self.program.len + 1,
        };
        let section = format!("{}[0:{len}]", NAMES[clause.array]);
        match self.language {
            OpenMp => format!(" map({word}: {section})"),
            OpenAcc => format!(" {word}({section})"),
        }
    }

    fn on(&self, queue: Queue) -> String {
        match (queue, self.language) {
            (None, _) => String::new(),
            (Some(queue), OpenMp) => format!(" nowait depend(inout: queues[{queue}])"),
            (Some(queue), OpenAcc) => format!(" async({queue})"),
        }
    }

    fn each(&self, part: Part) -> String {
        let elements = self.program.elements(part.cells());
        format!("  for (int i = {}; i < {}; i++)", elements.start, elements.end)
    }

    fn choose(&self, in_openmp: &'static str, in_openacc: &'static str) -> &'static str {
        if self.language == OpenMp { in_openmp } else { in_openacc }
    }
}
