//! Makes a program from a seed. Its threads take random steps on arrays of their own, and it checks what they come to.
//!
//! It is one file. Each step is a function that only its own language's compiler sees.

use crate::Language;
use std::fmt::Write;

/// libomp 19 now and then fails an assertion of its own when a team's threads give tasks to its helper threads. So the
/// team runs these programs' `nowait` regions itself; the written programs use the helpers.
pub const SETTING: (&str, &str) = ("LIBOMP_USE_HIDDEN_HELPER_TASK", "0");

const ROUNDS: usize = 2;
const THREADS: usize = 3;
const ARRAYS: usize = 3;
const STEPS: usize = 9;

/// What a program is made from.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    /// Chooses the steps.
    pub seed: u64,
    /// The first has `main`.
    pub languages: &'static [Language],
    /// How many devices the steps use.
    pub devices: usize,
    /// Whether device n is the same in both languages, so that one can work on what the other has mapped.
    pub shares_devices: bool,
}

/// What a recipe makes.
pub struct Program {
    /// In C.
    pub source: String,
    /// How many kernels it launches.
    pub kernels: u64,
}

#[derive(Clone, Copy, Default)]
struct Array {
    len: usize,
    /// What each element has been raised to.
    value: usize,
    /// Who has mapped it, and where.
    mapped: Option<(Language, usize)>,
}

struct Generator {
    recipe: Recipe,
    state: u64,
    steps: usize,
    functions: String,
    kernels: u64,
}

const LOOP: &str = "for (int i = 0; i < n; i++) a[i]++;";

impl Recipe {
    /// The same recipe always gives the same program.
    pub fn program(self) -> Program {
        let mut generator =
            Generator { recipe: self, state: self.seed, steps: 0, functions: String::new(), kernels: 0 };
        let workers = String::from_iter((0..ROUNDS * THREADS).map(|number| generator.worker(number)));
        let names = String::from_iter((0..ROUNDS * THREADS).map(|number| format!("worker_{number}, ")));
        let restart =
            if self.languages.contains(&Language::OpenAcc) { "acc_shutdown(acc_device_not_host);" } else { "" };
        let restart = generator.function(*self.languages.last().unwrap(), 0, restart);
        let source = format!(
            "#include \"check.h\"\n#include <pthread.h>\n{functions}
#if defined({main})
{workers}
int main(void) {{
  void *(*workers[])(void *) = {{{names}}};
  for (int round = 0; round < {ROUNDS}; round++) {{
#ifdef _OPENMP
#pragma omp parallel for num_threads({THREADS})
    for (int thread = 0; thread < {THREADS}; thread++) workers[round * {THREADS} + thread](NULL);
#else
    pthread_t threads[{THREADS}];
    for (int thread = 0; thread < {THREADS}; thread++) pthread_create(&threads[thread], NULL, workers[round * {THREADS} + thread], NULL);
    for (int thread = 0; thread < {THREADS}; thread++) pthread_join(threads[thread], NULL);
#endif
    {restart}(NULL, 0);
  }}
  return finish();
}}
#endif\n",
            functions = generator.functions,
            main = self.languages[0].symbol(),
        );
        // `finish` runs one more.
        Program { source, kernels: generator.kernels + 1 }
    }
}

impl Language {
    fn symbol(self) -> &'static str {
        if self == Self::OpenMp { "_OPENMP" } else { "_OPENACC" }
    }
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % limit
    }

    /// Gives the name of a new function with this body, which has `a`, `n` and the device `d`.
    fn function(&mut self, language: Language, device: usize, body: &str) -> String {
        self.steps += 1;
        let (name, symbol) = (format!("step_{}", self.steps), language.symbol());
        let choose = if language == Language::OpenAcc { "acc_set_device_num(d, acc_device_not_host);" } else { "" };
        let head = format!("void {name}(int *a, int n)");
        writeln!(
            self.functions,
            "{head};\n#ifdef {symbol}\n{head} {{\nint d = {device};\n{choose}\n{body}\n}}\n#endif"
        )
        .unwrap();
        name
    }

    fn worker(&mut self, number: usize) -> String {
        // The largest is beyond what an upload stages.
        let mut arrays =
            [(); ARRAYS].map(|()| Array { len: [3, 100, 1001, 20_000][self.below(4)], ..Array::default() });
        let mut text = format!("static void *worker_{number}(void *unused) {{\n");
        arrays
            .iter()
            .enumerate()
            .for_each(|(index, array)| text += &format!("int *a{index} = calloc({}, sizeof(int));\n", array.len));
        for _ in 0..STEPS {
            let index = self.below(ARRAYS);
            text += &format!("{}(a{index}, {});\n", self.step(&mut arrays[index]), arrays[index].len);
        }
        for (index, array) in arrays.iter_mut().enumerate() {
            if array.mapped.is_some() {
                text += &format!("{}(a{index}, {});\n", self.map_or_unmap(array, Language::OpenMp, 0), array.len);
            }
            text += &format!(
                "EQUAL(a{index}[0], {0});\nEQUAL(a{index}[{1}], {0});\nfree(a{index});\n",
                array.value,
                array.len - 1
            );
        }
        text + "return unused;\n}\n"
    }

    fn step(&mut self, array: &mut Array) -> String {
        let (mut language, mut device) =
            (self.recipe.languages[self.below(self.recipe.languages.len())], self.below(self.recipe.devices));
        if let Some((holder, own)) = array.mapped {
            (language, device) = (if self.recipe.shares_devices { language } else { holder }, own);
        }
        let body = match (self.below(6), array.mapped) {
            (0 | 1, _) => return self.map_or_unmap(array, language, device),
            (2, Some(_)) => {
                array.value += 1;
                let (back, forth) = match language {
                    Language::OpenMp => ("omp target update device(d) from", "omp target update device(d) to"),
                    Language::OpenAcc => ("acc update self", "acc update device"),
                };
                format!("#pragma {back}(a[0:n])\n{LOOP}\n#pragma {forth}(a[0:n])")
            }
            (2, None) => self.routines(language),
            (3, _) => self.kernel(array, language, ""),
            _ => self.chain(array, language),
        };
        self.function(language, device, &body)
    }

    fn map_or_unmap(&mut self, array: &mut Array, language: Language, device: usize) -> String {
        let was = array.mapped;
        array.mapped = was.is_none().then_some((language, device));
        let (language, device) = was.unwrap_or((language, device));
        let directive = match (language, was) {
            (Language::OpenMp, None) => "omp target enter data device(d) map(to: a[0:n])",
            (Language::OpenMp, Some(_)) => "omp target exit data device(d) map(from: a[0:n])",
            (Language::OpenAcc, None) => "acc enter data copyin(a[0:n])",
            (Language::OpenAcc, Some(_)) => "acc exit data copyout(a[0:n])",
        };
        let later = match (language, self.below(2)) {
            (Language::OpenMp, 0) => " nowait\n#pragma omp taskwait",
            (Language::OpenAcc, 0) => " async(1)\n#pragma acc wait(1)",
            _ => "",
        };
        self.function(language, device, &format!("#pragma {directive}{later}"))
    }

    fn kernel(&mut self, array: &mut Array, language: Language, clauses: &str) -> String {
        (array.value, self.kernels) = (array.value + 1, self.kernels + 1);
        match language {
            Language::OpenMp => format!("#pragma omp target device(d) map(a[0:n]) {clauses}\n{LOOP}\n"),
            Language::OpenAcc => format!("#pragma acc parallel loop copy(a[0:n]) {clauses}\n{LOOP}\n"),
        }
    }

    /// Kernels that depend on each other and that the thread does not wait for. All threads use the same queues.
    fn chain(&mut self, array: &mut Array, language: Language) -> String {
        let (mut text, mut queue) = (String::new(), self.below(3));
        for _ in 0..2 + self.below(3) {
            let last = std::mem::replace(&mut queue, self.below(3));
            let clauses = if language == Language::OpenMp {
                "nowait depend(inout: a[0])".to_owned()
            } else {
                format!("wait({last}) async({queue})")
            };
            text += &self.kernel(array, language, &clauses);
        }
        match language {
            Language::OpenMp => text + "#pragma omp taskwait",
            Language::OpenAcc => format!("#pragma acc data copy(a[0:n])\n{{\n{text}#pragma acc wait({queue})\n}}"),
        }
    }

    /// Sends the array through memory that routines allocate, and clears the host's copy meanwhile.
    fn routines(&mut self, language: Language) -> String {
        match language {
            Language::OpenMp => format!(
                "int e = {};\nsize_t size = n * sizeof *a;\nvoid *p = omp_target_alloc(size, d), *q = omp_target_alloc(size + 8, e);
omp_target_memcpy(p, a, size, 0, 0, d, HOST);\nmemset(a, 0xff, size);\nomp_target_memcpy(q, p, size, 8, 0, e, d);
omp_target_memcpy(a, q, size, 0, 8, HOST, e);\nomp_target_free(p, d);\nomp_target_free(q, e);",
                self.below(self.recipe.devices)
            ),
            Language::OpenAcc => "size_t size = n * sizeof *a;\nvoid *p = acc_malloc(size);\nacc_memcpy_to_device(p, a, size);
memset(a, 0xff, size);\nacc_memcpy_from_device(a, p, size);\nacc_free(p);"
                .to_owned(),
        }
    }
}
