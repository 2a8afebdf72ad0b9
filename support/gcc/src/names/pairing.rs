//! Which entry must be which list item, given which can be.

use super::fit::Fit;

/// For each item, its fit with each subject.
pub(super) struct Fits(pub(super) Vec<Vec<Fit>>);

/// Whether every subject that an item fits is some item's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subjects {
    AllListed,
    SomeImplicit,
}

impl Fits {
    /// Rules out every other pair with either of them.
    pub(super) fn settle(&mut self, item: usize, subject: usize) {
        self.0[item].fill(Fit::No);
        self.0.iter_mut().for_each(|row| row[subject] = Fit::No);
        self.0[item][subject] = Fit::Yes;
    }

    /// The subject of each item, where only one is possible. `None` if an item can have none, which shows that the
    /// items are not those that were compiled.
    pub(super) fn solve(mut self, subjects: Subjects) -> Option<Vec<Option<usize>>> {
        let mut pairs = vec![None; self.0.len()];
        loop {
            let mut has_changed = false;
            for (item, pair) in pairs.iter_mut().enumerate() {
                if self.0[item].iter().all(|&fit| fit == Fit::No) {
                    return None;
                }
                if let Some(subject) = pair.is_none().then(|| self.forced(item, subjects)).flatten() {
                    self.settle(item, subject);
                    (*pair, has_changed) = (Some(subject), true);
                }
            }
            if !has_changed {
                return Some(pairs);
            }
        }
    }

    fn forced(&self, item: usize, subjects: Subjects) -> Option<usize> {
        let at_least =
            |least| self.0[item].iter().enumerate().filter(move |&(_, &fit)| fit >= least).map(|(subject, _)| subject);
        let claims = |subject: usize, least| self.0.iter().filter(|row| row[subject] >= least).count();
        only(at_least(Fit::Maybe))
            .or_else(|| only(at_least(Fit::Yes)).filter(|&subject| claims(subject, Fit::Yes) == 1))
            .or_else(|| {
                only(
                    at_least(Fit::Maybe)
                        .filter(|&subject| subjects == Subjects::AllListed && claims(subject, Fit::Maybe) == 1),
                )
            })
    }
}

/// The one value, if there is exactly one.
pub(super) fn only<T>(values: impl IntoIterator<Item = T>) -> Option<T> {
    let mut values = values.into_iter();
    values.next().filter(|_| values.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::Fit::{Maybe, No, Yes};
    use super::*;

    fn solve<const N: usize>(rows: &[[Fit; N]], subjects: Subjects) -> Option<Vec<Option<usize>>> {
        Fits(rows.iter().map(|row| row.to_vec()).collect()).solve(subjects)
    }

    #[test]
    fn a_known_address_leaves_the_other_entry_to_the_unknown_one() {
        assert_eq!(solve(&[[Maybe, Maybe], [Yes, No]], Subjects::AllListed), Some(vec![Some(1), Some(0)]));
    }

    #[test]
    fn aliases_stay_unpaired() {
        assert_eq!(solve(&[[Yes, Yes], [Yes, Yes]], Subjects::AllListed), Some(vec![None, None]));
        assert_eq!(solve(&[[Yes, Yes], [Maybe, Maybe]], Subjects::AllListed), Some(vec![None, None]));
    }

    #[test]
    fn an_entry_that_may_be_implicit_is_not_given_to_the_only_item_that_fits() {
        assert_eq!(solve(&[[Maybe, Maybe]], Subjects::SomeImplicit), Some(vec![None]));
    }

    #[test]
    fn two_items_for_one_entry_are_a_contradiction() {
        assert_eq!(solve(&[[Yes, No], [Maybe, No]], Subjects::AllListed), None);
    }
}
