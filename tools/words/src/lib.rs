//! Formats numbers and the program's names for people, in the same way in reports and in the running program.

/// Shows control characters as escapes, so that a name cannot control a terminal or reorder the text around it.
pub fn printable(text: &str) -> String {
    let is_active = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// Three significant digits, in the largest unit that the value reaches.
fn scaled(value: f64, step: f64, units: &[&str]) -> String {
    let power = (1..units.len()).take_while(|&power| value >= step.powi(power as i32) * 0.9995).count();
    let value = value / step.powi(power as i32);
    let decimals = if power == 0 { 0 } else { usize::from(value < 99.95) + usize::from(value < 9.995) };
    format!("{value:.decimals$} {}", units[power])
}

/// Such as "1.50 ms".
pub fn time(nanoseconds: u64) -> String {
    scaled(nanoseconds as f64, 1000.0, &["ns", "µs", "ms", "s"])
}

/// Such as "4.00 MiB".
pub fn size(bytes: u64) -> String {
    scaled(bytes as f64, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB", "PiB"])
}

/// Such as "6.19 GiB/s".
pub fn rate(bytes_per_second: f64) -> String {
    scaled(bytes_per_second, 1024.0, &["B/s", "KiB/s", "MiB/s", "GiB/s", "TiB/s"])
}

/// Such as "12,003".
pub fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// Such as "1 event" and "2,000 events".
pub fn counted(number: u64, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { ending })
}

/// A symbol as its source has it. A kernel becomes its function and line.
pub fn symbol(symbol: &str) -> String {
    let kernel = || symbol.strip_prefix("__omp_offloading_")?.splitn(3, '_').nth(2)?.rsplit_once("_l");
    if let Some((function, line)) = kernel() {
        return format!("{}:{}", demangle(function), line.replacen('_', " #", 1));
    }
    match symbol.split_once("._omp_fn.") {
        Some((function, number)) => format!("{} #{number}", demangle(without_number(function))),
        None => demangle(symbol),
    }
}

/// gcc numbers a contained procedure, as in `step.15`.
fn without_number(function: &str) -> &str {
    function.rsplit_once('.').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(function, |(name, _)| name)
}

fn demangle(symbol: &str) -> String {
    const MAX_MANGLED: usize = 1024;
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let cxx = || {
        let mut text = Bounded(String::new());
        let parsed = cpp_demangle::Symbol::new(symbol).ok()?;
        parsed.structured_demangle(&mut text, &options).ok().map(|()| text.0)
    };
    let fortran = || Some(symbol.strip_prefix("__")?.replacen("_MOD_", "::", 1)).filter(|_| symbol.contains("_MOD_"));
    let is_cxx = symbol.starts_with("_Z") && symbol.len() < MAX_MANGLED;
    (if is_cxx { cxx() } else { fortran().or_else(|| demangle_flangs(symbol)) }).unwrap_or_else(|| symbol.to_owned())
}

/// After `_Q`, a capital letter says what each name is: `M` a module, `S` a submodule, `F` a host, `P` a procedure and
/// `E` a variable.
fn demangle_flangs(symbol: &str) -> Option<String> {
    let names = symbol.strip_prefix("_Q")?;
    if names == "Qmain" {
        return Some("main".to_owned());
    }
    let names = Vec::from_iter(
        names.strip_prefix(['M', 'F', 'P'])?.split(['S', 'F', 'P', 'E']).filter(|name| !name.is_empty()),
    );
    Some(names.join("::")).filter(|name| !name.is_empty() && !name.contains(char::is_uppercase))
}

/// Limits the length of a demangled name, since a short symbol can expand to an enormous one.
struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() < 4096 { Ok(()) } else { Err(std::fmt::Error) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_have_three_digits() {
        assert_eq!([0, 999, 1000, 99_960, 999_600].map(time), ["0 ns", "999 ns", "1.00 µs", "100 µs", "1.00 ms"]);
        assert_eq!([1023, 1536, 5 << 30].map(size), ["1023 B", "1.50 KiB", "5.00 GiB"]);
        assert_eq!(count(12_003_004), "12,003,004");
    }

    #[test]
    fn symbols_are_as_in_the_source() {
        for (mangled, expected) in [
            ("__omp_offloading_fe00_1a2b_relax_loop_l17", "relax_loop:17"),
            ("__omp_offloading_fe00_1a2b__ZN4grid5relaxEi_l9_1", "grid::relax:9 #1"),
            ("main._omp_fn.2", "main #2"),
            ("step.15._omp_fn.0", "step #0"),
            ("__fields_MOD_pressure", "fields::pressure"),
            ("__omp_offloading_fe00_1a2b__QMfieldsFstepPflux_l30", "fields::step::flux:30"),
            ("__omp_offloading_fe00_1a2b__QQmain_l9", "main:9"),
            ("_QMfieldsEpressure", "fields::pressure"),
            ("i", "i"),
            ("_Znot mangled", "_Znot mangled"),
        ] {
            assert_eq!(symbol(mangled), expected);
        }
    }
}
