//! The calls that led to a place, as far as they tell it apart.

use crate::run::Process;
use offload_trace::{Site, SiteId};

impl<'a> Process<'a> {
    /// The innermost is first. There are none unless they were recorded.
    pub(crate) fn callers(self, site: SiteId) -> Vec<&'a Site> {
        let path = std::iter::successors(self.trace().caller(site), |&caller| self.trace().caller(caller));
        path.filter_map(|caller| self.site(caller)).collect()
    }
}
