//! The declarations of PTX. The instructions are not read.

use super::{Global, Image, Kernel, Pointer};
use crate::device;
use crate::settings::SETTINGS;
use crate::status::{INVALID_IMAGE, INVALID_PTX, NEWER_PTX, Result};

/// Also takes several files, one after another, which is how the double links them.
pub(crate) fn read(text: &str, device: usize) -> Result<Image> {
    // gcc writes its table of `indirect` functions, with all directives, on one line.
    let code = text.lines().map(|line| line.split("//").next().unwrap_or_default().replace(".target ", "\n.target "));
    let code = Vec::from_iter(code).join("\n");
    let code = Vec::from_iter(code.lines().map(str::trim));
    let directive = |name: &'static str| code.iter().filter_map(move |line| line.strip_prefix(name)).map(str::trim);
    if directive(".version").next().is_none() {
        return Err(INVALID_IMAGE.into());
    }
    for version in directive(".version") {
        let parse = |(major, minor): (&str, &str)| Some((major.parse::<u32>().ok()?, minor.parse::<u32>().ok()?));
        // CUDA 12.4 reads PTX 8.4, and 13.0 reads 9.0.
        if version.split_once('.').and_then(parse).ok_or(INVALID_PTX)? > (SETTINGS.version.0 - 4, SETTINGS.version.1) {
            return Err(NEWER_PTX.into());
        }
    }
    let (major, minor) = device::capability(device);
    let is_newer =
        |target: &str| leading_number(target.trim_start_matches("sm_")).is_none_or(|sm| sm > major * 10 + minor);
    if directive(".target").next().is_none() || directive(".target").any(is_newer) {
        return Err(INVALID_PTX.into());
    }

    let code = code.join("\n");
    let statements = |keyword: &'static str| {
        let starts = code.match_indices(keyword).filter(|(at, _)| {
            let before = code[..*at].rsplit(['\n', ';', '}']).next().unwrap_or_default();
            ["", ".visible", ".weak", ".common"].contains(&before.trim())
        });
        starts.map(|(at, _)| &code[at + keyword.len()..]).collect::<Vec<_>>()
    };
    let definitions = statements(".entry").into_iter().filter_map(|rest| {
        let end = rest.find([';', '{'])?;
        rest[end..].starts_with('{').then(|| &rest[..end])
    });
    let variables = [".global", ".const"].into_iter().flat_map(statements);
    Ok(Image {
        kernels: definitions.map(kernel).collect::<Option<_>>().ok_or(INVALID_PTX)?,
        globals: variables.map(|rest| global(rest.split_once(';')?.0)).collect::<Option<_>>().ok_or(INVALID_PTX)?,
    })
}

fn leading_number(text: &str) -> Option<u32> {
    text.trim().split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

/// As in `.align 8 .b8 name[16]`.
struct Declaration<'a> {
    name: &'a str,
    alignment: usize,
    element: usize,
    /// 0 if the initial values decide it.
    count: usize,
}

fn declaration(text: &str) -> Option<Declaration<'_>> {
    let count = |rest: &str| if rest.starts_with(']') { Some(0) } else { leading_number(rest) };
    let (text, count) = text.split_once('[').map_or((text, Some(1)), |(text, rest)| (text, count(rest)));
    let bits = |word: &str| word.strip_prefix('.')?.strip_prefix(['b', 'u', 's', 'f'])?.parse::<usize>().ok();
    let element = text.split_whitespace().find_map(bits)? / 8;
    // In a pointer parameter, the alignment is that of its target.
    let own_alignment = text.split(".ptr").next()?.split_once(".align").and_then(|(_, rest)| leading_number(rest));
    let alignment = own_alignment.map_or(element, |alignment| alignment as usize);
    Some(Declaration { name: text.split_whitespace().last()?, alignment, element, count: count? as usize })
}

fn kernel(header: &str) -> Option<Kernel> {
    let (list, directives) = header.split_once('(').map_or(Some(("", header)), |(_, rest)| rest.split_once(')'))?;
    let (mut parameters, mut end) = (Vec::new(), 0_usize);
    for parameter in list.split(',').filter(|parameter| !parameter.trim().is_empty()) {
        let Declaration { alignment, element, count, .. } = declaration(parameter)?;
        let start = end.next_multiple_of(alignment);
        end = start + element * count;
        parameters.push(start..end);
    }
    let bounds = directives.split_once(".maxntid").and_then(|(_, rest)| rest.split('.').next());
    let max_threads =
        bounds.map_or(Some(device::MAX_THREADS), |sizes| sizes.split(',').map(leading_number).product())?;
    let name = header.split('(').next()?.split_whitespace().next()?.to_owned();
    Some(Kernel { name, parameters, buffer_capacity: end, max_threads, shared_memory: 0 })
}

fn global(statement: &str) -> Option<Global> {
    let (declared, values) = statement.split_once('=').unwrap_or((statement, ""));
    let Declaration { name, element, count, .. } = declaration(declared)?;
    let values = values.split(['{', '}', ',']).map(str::trim).filter(|value| !value.is_empty());
    let size = (element * count.max(values.clone().count())).max(1);
    // Only the table of `indirect` functions is read by the host. A kernel has its twin's variables, so any other
    // address stays zero.
    let functions = values.clone().enumerate().filter(|_| name == "$offload_ind_func_table");
    let pointers =
        functions.map(|(index, symbol)| Pointer { offset: index * element, symbol: symbol.to_owned(), addend: 0 });
    let pointers = pointers.collect();
    let bytes = values.flat_map(|value| literal(value).unwrap_or(0).to_le_bytes().into_iter().take(element));
    Some(Global { name: name.to_owned(), size, initial: bytes.take(size).collect(), pointers, is_exported: true })
}

fn literal(text: &str) -> Option<i128> {
    let bits = ["0x", "0f", "0d", "0F", "0D"].iter().find_map(|prefix| text.strip_prefix(prefix));
    bits.map_or_else(|| text.parse().ok(), |digits| i128::from_str_radix(digits, 16).ok())
}
