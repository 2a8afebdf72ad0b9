//! Turns return addresses into a chain of places in the trace.

use crate::output::Output;
use frontend::loader;
use frontend::system_code::is_generated;
use offload_trace::{NameId, Site, SiteId};

struct Frame {
    site: Site,
    object: NameId,
}

/// Defines `own` with up to `depth` callers. Without `own`, the innermost frame stands for it.
pub(super) fn define(own: Option<Site>, return_addresses: &[usize], depth: usize, output: &Output) -> SiteId {
    let mut frames = Vec::<Frame>::new();
    let mut own_frames = 0;
    for (index, &address) in return_addresses.iter().enumerate() {
        let path = loader::object_at(address - 1).map(|object| object.path());
        let object = path.map_or(NameId::NONE, |path| output.writer.name(&path.to_string_lossy(), ""));
        let sites = output.symbols.inlined_callers(address);
        if let Some(own) = own.as_ref().filter(|_| index == 0) {
            // After a tail call, the construct's own function has no frame.
            own_frames = sites.iter().position(|site| is_same_call(own, site)).map_or(0, |inner| inner + 1);
        }
        frames.extend(sites.into_iter().map(|site| Frame { site, object }));
    }
    if let Some(main) = frames.iter().rposition(|frame| frame.site.function == "main")
        && main > 0
        && starts_fortran(&frames[main].site, &frames[main - 1].site)
    {
        frames.truncate(main);
    }
    let is_kept = |&index: &usize| {
        let (site, callee) = (&frames[index].site, index.checked_sub(1).map(|inner| &frames[inner].site));
        !is_generated(&site.function) && !callee.is_some_and(|callee| is_wrapper(site, callee))
    };
    let mut kept = (own_frames..frames.len()).filter(is_kept).map(|index| &frames[index]);
    let Some(own) = own.or_else(|| Some(kept.next()?.site.clone())) else { return SiteId::NONE };
    let callers = Vec::from_iter(kept.take(depth));
    let define = |caller, frame: &Frame| output.writer.site_in_object(frame.site.clone(), caller, frame.object);
    output.writer.site_called_from(own, callers.into_iter().rev().fold(SiteId::NONE, define))
}

/// clang spells a function in its own way, and gcc gives the end of a data region no line.
fn is_same_call(own: &Site, frame: &Site) -> bool {
    let base_name = |site: &'_ Site| site.file.rsplit('/').next().map(str::to_owned);
    own.function == frame.function || own.line != 0 && (own.line, base_name(own)) == (frame.line, base_name(frame))
}

/// With `-g`, clang makes two functions of a parallel region, and the outer only calls the inner.
fn is_wrapper(frame: &Site, callee: &Site) -> bool {
    callee.function.contains(".omp_outlined_debug__") && frame.function.contains(".omp_outlined")
}

/// Whether the outermost `main` is the one that a Fortran compiler adds, which only calls the main program.
fn starts_fortran(main: &Site, callee: &Site) -> bool {
    let extension = main.file.rsplit_once('.').map(|(_, extension)| extension).filter(|_| main.line != 0);
    matches!(&*callee.function, "MAIN__" | "_QQmain") || extension.is_some_and(|own| own.starts_with(['f', 'F']))
}
