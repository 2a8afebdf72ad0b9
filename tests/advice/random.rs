//! Follows the advice for random programs. `OFFLOAD_TEST_SEEDS` says for how many.

use super::followed::{Model, follow};
use crate::support::source;
use fastrand::Rng;

const SCENES: usize = 16;
const ARRAYS: [&str; 3] = ["a", "b", "c"];

/// Writes a scene like those of `scenes.c`, which uses no undefined value.
struct Author {
    random: Rng,
    model: Model,
    /// Whether `a` and `b` trade places at each step.
    swaps: bool,
    present: Vec<&'static str>,
    lines: Vec<String>,
}

impl Author {
    fn pick<const N: usize>(&mut self, choices: [&'static str; N]) -> &'static str {
        choices[self.random.usize(..N)]
    }

    fn kernel(&mut self) {
        let (to, from) = (self.pick(ARRAYS), self.pick(ARRAYS));
        let (operator, value) = (self.pick(["=", "+=", "|="]), self.pick(["1", "0", "step"]));
        let overwrites = operator == "=" && to != from;
        let motion = if overwrites {
            self.pick(["from", "from", "tofrom", "alloc"])
        } else {
            self.pick(["tofrom", "tofrom", "to"])
        };
        let mut directive = format!("#pragma omp target map({motion} : {to}[0 : N])");
        if from != to {
            directive += &format!(" map({} : {from}[0 : N])", self.pick(["to", "tofrom"]));
        }
        let is_deferred = self.random.u8(..8) == 0;
        self.lines.push(directive + if is_deferred { " nowait depend(inout : digest)" } else { "" });
        self.lines.push(format!("for (int i = 0; i < N; i++) {to}[i] {operator} {from}[i] + {value};"));
        self.lines.extend(is_deferred.then(|| "#pragma omp taskwait".to_owned()));
    }

    fn block(&mut self, depth: usize) {
        self.lines.push(format!("{:depth$}{{", ""));
        for _ in 0..self.random.usize(1..5 - depth) {
            self.step(depth);
        }
        self.lines.push(format!("{:depth$}}}", ""));
    }

    fn step(&mut self, depth: usize) {
        let array = self.pick(ARRAYS);
        let aliases = if self.swaps && array != "c" { "a b" } else { array };
        match self.random.u8(..12) {
            0 => {
                let first = self.pick(["5", "step", "step / 2"]);
                self.lines.push(format!("fill({array}, {first}); // host writes {aliases}"));
            }
            1 => self.lines.push(format!("look({array}); // host reads {aliases}")),
            // OpenMP lets an update find no data.
            2 | 3 if self.present.contains(&array) || self.model == Model::OpenMp && self.random.u8(..4) == 0 => {
                let direction = self.pick(["to", "from"]);
                self.lines.push(format!("#pragma omp target update {direction}({array}[0 : N])"));
            }
            4 if depth < 3 => {
                let condition = self.pick(["step % 2", "step == 0", "step > 0"]);
                self.lines.push(format!("if ({condition})"));
                self.block(depth + 1);
            }
            5 | 6 if depth < 3 => self.holding(array, |author| author.block(depth + 1)),
            _ => self.kernel(),
        }
    }

    fn holding(&mut self, array: &'static str, block: impl FnOnce(&mut Self)) {
        let (is_structured, motion) = (self.random.bool(), self.pick(["to", "tofrom"]));
        let (directive, first) = if is_structured { ("data", motion) } else { ("enter data", "to") };
        self.lines.push(format!("#pragma omp target {directive} map({first} : {array}[0 : N])"));
        self.present.push(array);
        block(self);
        self.present.pop();
        let last = if motion == "to" { "release" } else { "from" };
        self.lines
            .extend((!is_structured).then(|| format!("#pragma omp target exit data map({last} : {array}[0 : N])")));
    }

    fn steps(&mut self) {
        self.lines.extend(["{", "// region begins", "for (int step = 0; step < STEPS; step++) {"].map(str::to_owned));
        self.block(1);
        self.kernel();
        self.lines.extend(self.swaps.then(|| "unsigned *old = a; a = b; b = old; // names change".to_owned()));
        self.lines.extend([";}", "// region ends", "}"].map(str::to_owned));
    }
}

fn program(model: Model, seed: u64) -> String {
    let frame = std::fs::read_to_string(source("advice/scenes.c")).unwrap();
    let (start, main) = (frame.find("static void joined").unwrap(), frame.find("int main").unwrap());
    let mut author =
        Author { random: Rng::with_seed(seed), model, swaps: false, present: Vec::new(), lines: Vec::new() };
    for scene in 0..SCENES {
        author
            .lines
            .push(format!("static void scene{scene}(unsigned *a, unsigned *b, unsigned *c) {{ // moves seed {seed}"));
        author.swaps = author.random.u8(..5) == 0;
        if author.random.u8(..4) == 0 {
            author.holding("c", Author::steps)
        } else {
            author.steps()
        }
        author.lines.push("}".to_owned());
    }
    let names = String::from_iter((0..SCENES).map(|scene| format!("scene{scene}, ")));
    let list = format!("static void (*const scenes[])(unsigned *, unsigned *, unsigned *) = {{{names}}};");
    [&frame[..start], &author.lines.join("\n"), &list, &frame[main..]].join("\n")
}

#[test]
fn programs_keep_their_results() {
    let mut sums = [0; 4];
    for seed in 0..std::env::var("OFFLOAD_TEST_SEEDS").map_or(1, |count| count.parse().unwrap()) {
        for (model, seed) in [(Model::OpenMp, 2 * seed), (Model::OpenAcc, 2 * seed + 1)] {
            for counts in follow(model, &program(model, seed)) {
                sums = std::array::from_fn(|index| sums[index] + counts[index]);
            }
        }
    }
    let [before, edited, simpler, changes] = sums;
    println!("{changes} changes took {before} transfers to {edited}, or to {simpler}");
    assert!(simpler < edited && edited < before);
}
