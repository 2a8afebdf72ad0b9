//! Takes apart the sites and the function names in findings.

/// The file or binary of a site, and its line if it has one.
pub(super) fn file_and_line(site: &str) -> (&str, Option<u32>) {
    match site.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?))) {
        Some((file, line)) => (file, Some(line)),
        None => (site.rsplit_once("+0x").map_or(site, |(binary, _)| binary), None),
    }
}

/// A site's file without its folders, which depend on where the program was built and run.
pub(super) fn file_name(site: &str) -> &str {
    let (file, _) = file_and_line(site);
    file.rsplit_once('/').map_or(file, |(_, name)| name)
}

/// Compilers and debug information can spell one file's path differently.
pub(super) fn is_same_line(one: &str, other: &str) -> bool {
    let line = |site| file_and_line(site).1;
    one == other || (line(one).is_some() && line(one) == line(other) && file_name(one) == file_name(other))
}

/// With `replacement` for each list of template arguments.
fn replace_template_arguments(function: &str, replacement: &str) -> String {
    let (mut result, mut depth) = (String::new(), 0_usize);
    for (index, letter) in function.char_indices() {
        let before = &function[..index];
        let is_operator = || {
            let name = before.trim_end_matches(['<', '>', '=']);
            name.ends_with("operator") || (letter == '>' && name.ends_with("operator-"))
        };
        match letter {
            '<' if !is_operator() => depth += 1,
            '>' if depth == 1 && !is_operator() => {
                depth = 0;
                result += replacement;
            }
            '>' if depth > 1 && !is_operator() => depth -= 1,
            _ if depth == 0 => result.push(letter),
            _ => {}
        }
    }
    result
}

pub(super) fn is_template(function: &str) -> bool {
    replace_template_arguments(function, "") != function
}

/// The name that stays when the program is edited or optimised: it has no template arguments, and none of the endings
/// that compilers give to outlined and cloned code. Empty for a function that a compiler made up.
pub(super) fn plain(function: &str) -> String {
    let name = replace_template_arguments(function, "");
    let end = [".", " #", " [clone"].iter().filter_map(|ending| name.find(ending)).min();
    name[..end.unwrap_or(name.len())].trim().to_owned()
}

/// For a terminal.
pub(super) fn short(function: &str) -> String {
    const MOST_LETTERS: usize = 48;
    if function.len() <= MOST_LETTERS { function.to_owned() } else { replace_template_arguments(function, "<...>") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_names_have_nothing_that_a_build_changes() {
        for (function, expected) in [
            ("lib::run<lib::View<double*>, eos(View)::$_0>", "lib::run"),
            ("Grid<3>::operator<<", "Grid::operator<<"),
            ("Grid<3>::operator->", "Grid::operator->"),
            ("run<Grid::operator>(int)::{lambda(int)#1}>", "run"),
            ("main #2", "main"),
            ("step.constprop.0", "step"),
            ("step [clone .isra.0]", "step"),
            (".omp_task_entry.", ""),
        ] {
            assert_eq!(plain(function), expected);
        }
    }
}
