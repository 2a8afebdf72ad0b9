use super::*;
use std::time::Duration;

/// A directive in one spelling, such as `data | copy a[0:n]=a`.
fn summary(directive: &Directive) -> String {
    let clause = |clause: &Clause| {
        let items = clause.items.iter().map(|item| format!("{}={}", item.text, item.path));
        Vec::from_iter([clause.name.clone()].into_iter().chain(clause.modifiers.clone()).chain(items)).join(" ")
    };
    Vec::from_iter([directive.name.clone()].into_iter().chain(directive.clauses.iter().map(clause))).join(" | ")
}

fn soon() -> SystemTime {
    SystemTime::now() + Duration::from_secs(60)
}

/// What is on a line of the first of `files`.
fn among(files: &[(&str, &[u8])], line: u32) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    at(&folder.path().join(files[0].0), line, soon()).as_deref().map(summary)
}

fn read(name: &str, text: &str, line: u32) -> Option<String> {
    among(&[(name, text.as_bytes())], line)
}

#[test]
fn c_has_continuations_and_comments() {
    let text = "int x;\n  #  pragma omp target teams \\ \n distribute parallel for /* map(no)\n*/ map(always, to: a [0 : n], \
                s->x[i ? 1 : 2:f(m, 2)]) \\\n, reduction(+:sum) if(n > 1) map(close from:ns::b, (*p)[:2]) // map(no)\nx++;";
    let expected = "target teams distribute parallel for | map always to a[0:n]=a s->x[i?1:2:f(m,2)]=s.x \
                    | reduction + sum=sum | if | map close from ns::b=ns::b (*p)[:2]=p";
    for line in 1..=6 {
        assert_eq!(read("a.cpp", text, line).as_deref(), (2..=5).contains(&line).then_some(expected), "{line}");
    }
}

#[test]
fn openaccs_old_names_and_both_meanings_of_self_are_known() {
    let found = read("a.c", "#pragma acc serial loop pcopyin(readonly:a) present_or_create(b) self(c > 1) gang", 1);
    assert_eq!(found.unwrap(), "serial loop | copyin readonly a=a | create b=b | self | gang");
    assert_eq!(read("a.c", "_Pragma(\"acc update self(c)\") // why", 1).unwrap(), "update | self c=c");
}

#[test]
fn an_item_has_a_base_and_a_variable() {
    let item = item::parse("Grid(i)%U(1:n,:)", Language::Fortran).unwrap();
    assert_eq!(
        (&*item.base, &*item.path, item.variable(), item.has_subscripts()),
        ("Grid(i)%U", "grid.u", "grid", true)
    );
    let item = item::parse("m[0:2][0:n]", Language::C).unwrap();
    assert_eq!((&*item.base, item.has_subscripts()), ("m", true));
    assert!(!item::parse("s[1].x", Language::C).unwrap().has_subscripts());
}

#[test]
fn free_form_has_continuations_and_comments() {
    let text = "x = 1\n  !$ACC Enter Data & ! copy(no)\n\n ! why\n!$acc copyin(S%x(1:n, :), lo&\n  !$acc &ng) &\n\
                !$acc& create(b)\n!$acc update host(b)\n";
    let expected = "enter data | copyin S%x(1:n,:)=s.x long=long | create b=b";
    for line in 1..=7 {
        assert_eq!(read("a.f90", text, line).as_deref(), (line > 1).then_some(expected), "{line}");
    }
    assert_eq!(read("a.f90", text, 8).unwrap(), "update | host b=b");
}

#[test]
fn fixed_form_has_marks_and_columns() {
    let expected = Some("target data | map to A=a B(1:N)=b");
    assert_eq!(read("a.f", "C$OMP TARGET DATA\nC     why\n*$OMP+MAP(TO:A,\n!$OMP1 B(1:N))\n", 4).as_deref(), expected);
    let padded = |first_end, last_end| {
        format!("{:72}{first_end}\n{:72}{last_end}", "!$omp target data", "!$omp& map(to:A,B(1:N))")
    };
    assert_eq!(read("a.f", &padded("00000010", "00000020"), 2).as_deref(), expected);
    assert_eq!(read("a.inc", &padded("&", ""), 2).as_deref(), expected);
    // Only a longer line can have compiled.
    assert_eq!(read("a.f", &format!("{:72}B(1:N))", "!$omp target data map(to:A,"), 1).as_deref(), expected);
    // Either length can.
    assert_eq!(read("a.f", &padded("", "map(c)"), 2), None);
}

#[test]
fn files_are_read_as_editors_save_them() {
    let c = b"\xef\xbb\xbf#pragma\tacc\tdata \\\r\n\tcopy(a) /* gr\xf6\xdfe */\r\n";
    let fortran = b"\xef\xbb\xbf!$acc\tdata & ! gr\xf6\xdfe\r\n\t!$acc\tcopy(a)\r\n";
    for file in [("a.c", &c[..]), ("a.f90", fortran)] {
        assert_eq!(among(&[file], 2).unwrap(), "data | copy a=a");
    }
}

#[test]
fn what_the_compiler_may_have_read_otherwise_gives_nothing() {
    for (name, text) in [
        ("a.c", "#pragma acc data copy(fields)\n#define fields a, b"),
        ("a.c", "#pragma acc data copy(s.x[0:n])\n# define x y"),
        ("a.c", "#pragma acc data copy(FIELDS, c)"),
        ("a.c", "#pragma acc data copy(section(a), c)"),
        ("a.c", "#pragma acc data clauses copy(c)"),
        ("a.c", "#pragma acc data copy(a"),
        ("a.c", "#pragma acc data copy(a]"),
        ("a.c", "#pragma acc data copy(a,)"),
        ("a.c", "#pragma acc data copy(a)\n#line 1"),
        ("a.c", "#pragma acc data copy(a)\n# 1 \"a.c\""),
        ("a.c", "#pragma acc data copy(a)\nint x;\rint y;\n"),
        ("a.c", "_Pragma(\"acc update self(a)\") _Pragma(\"acc update self(b)\")"),
        ("a.c", "#define UPDATE _Pragma(\"acc update self(a)\")"),
        ("a.F90", "!$acc data copy(a) &\n#ifdef B\n!$acc copy(b) &\n#endif\n!$acc copy(c)"),
        ("a.F", "!$acc data copy(a)\n#ifdef B\n!$acc& copy(b)\n#endif"),
        ("a.F90", "!$acc data copy(FIELDS)"),
        ("a.F90", "!$acc data copy(Fields)\n#define Fields a, b"),
        ("a.f90", "!$acc data copy(/block/, c)"),
        ("a.f90", "!$acc data copy(a) &"),
        ("a.f90", "!$acc data copy(a)\n!$acc& copy(b)"),
        ("a.f", "!$acc data copy(a)\n!$omp target\n!$acc& private(b)"),
        ("a.f90", "!$acc end data"),
    ] {
        assert!((1..=5).all(|line| read(name, text, line).is_none()), "{text}");
    }
    let with_bounds = read("a.c", "#define N 8\n#pragma acc data copy(A, DATA[0:N])", 2);
    assert_eq!(with_bounds.unwrap(), "data | copy A=A DATA[0:N]=DATA");
}

#[test]
fn macros_in_headers_beside_the_source_are_seen() {
    let source = b"#include \"one.h\"\n#include \"elsewhere.h\"\n#pragma acc data copy(a)\n#pragma acc data copy(both)";
    let files =
        [("a.c", &source[..]), ("one.h", b"#include \"./two.h\""), ("two.h", b"#include \"one.h\"\n#define both a,b")];
    assert_eq!([3, 4].map(|line| among(&files, line)), [Some("data | copy a=a".to_owned()), None]);
}

#[test]
fn a_file_counts_only_as_it_was_at_the_build_and_is_read_once() {
    let folder = tempfile::tempdir().unwrap();
    let (file, pipe) = (folder.path().join("a.c"), folder.path().join("pipe.c"));
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    assert!([&file, &pipe, folder.path()].iter().all(|path| at(path, 1, soon()).is_none()));

    std::fs::write(&file, "#pragma acc data copy(a)\n#pragma acc data copy(b)").unwrap();
    let written = file.metadata().unwrap().modified().unwrap();
    assert_eq!(at(&file, 1, written - Duration::from_millis(1)), None);
    assert!(at(&file, 1, written).is_some());
    std::fs::remove_file(&file).unwrap();
    assert_eq!(summary(&at(&file, 2, written).unwrap()), "data | copy b=b");
}

proptest::proptest! {
    #[test]
    fn no_text_makes_it_panic(text in "(#pragma acc data |!\\$omp target |c\\$acc|copy\\(|map\\(|[]\\[()&!:,*/\"\\\\ \n%.aé]| {60}){0,30}") {
        for name in ["a.c", "a.f90"] {
            let source = files::Source::new(&text, name.as_ref());
            for (_, item) in (1..30).filter_map(|line| source.directive_at(line)).flat_map(|directive| directive.items()) {
                assert!(item.text.starts_with(&item.base) && item.base.contains(item.variable()));
            }
        }
    }
}
