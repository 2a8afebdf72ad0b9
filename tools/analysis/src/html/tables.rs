//! The report's tables, with what each row is about. `page/data.js` has the same types.

use super::series::{Pieces, Series, Written};
use crate::report;
use serde::Serialize;
use std::io::{self, Write};

#[derive(Serialize)]
pub(super) struct Table {
    #[serde(flatten)]
    table: report::Table,
    members: Vec<Vec<Member>>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Member {
    Slot { process: usize, slot: u32 },
    Range { process: usize, name: u32 },
    Time { process: usize, start: u64, end: u64 },
    Process { process: usize },
    Calls { process: usize, serials: Written },
}

impl Table {
    pub(super) fn new(mut table: report::Table, pieces: &mut Pieces<impl Write>) -> io::Result<Self> {
        let row = |members: Vec<_>| members.into_iter().map(|member| Member::new(member, pieces)).collect();
        let members = std::mem::take(&mut table.members).into_iter().map(row).collect::<io::Result<_>>()?;
        Ok(Self { table, members })
    }
}

impl Member {
    fn new(member: report::Member, pieces: &mut Pieces<impl Write>) -> io::Result<Self> {
        Ok(match member {
            report::Member::Slot { process, slot } => Self::Slot { process, slot },
            report::Member::Range { process, name } => Self::Range { process, name: name.0 },
            report::Member::Time { process, time } => Self::Time { process, start: time.start, end: time.end },
            report::Member::Process(process) => Self::Process { process },
            report::Member::Calls { process, serials } => {
                let mut list = Series::<1>::default();
                for series in serials.series() {
                    list.push(pieces, [series.first, series.step.into(), series.count.into()])?;
                }
                Self::Calls { process, serials: list.finish(pieces)? }
            }
        })
    }
}
