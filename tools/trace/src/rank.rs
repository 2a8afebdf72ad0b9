//! A process's place in a parallel job, as its launcher tells it.
//!
//! Launchers run inside one another, and pass each other's variables on. So all numbers come from the innermost.

/// Names the variables of a launcher that is not known here: the rank, and perhaps the size and the rank on the node.
const SETTING: &str = "OFFLOAD_RANK_VARIABLES";

/// The variables for the rank, the number of ranks, and the rank on its node.
type Launcher<'a> = [&'a str; 3];

const OPEN_MPI: Launcher = ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"];
const FLUX: Launcher = ["FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID"];
const PALS: Launcher = ["PALS_RANKID", "", "PALS_LOCAL_RANKID"];
const HYDRA: Launcher = ["PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"];
/// Only a job step has this number of ranks; a batch script has just the other two.
const SLURM: Launcher = ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"];
/// Any of the others may set these two as well.
const PMI: Launcher = ["PMI_RANK", "PMI_SIZE", "PMI_LOCAL_RANK"];
const PMIX: Launcher = ["PMIX_RANK", "", ""];

/// One of several processes that a launcher has started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rank {
    /// Its number in the job.
    pub number: u32,
    /// How many there are, or 0 if the launcher does not say.
    pub count: u32,
    /// Its number among those on its node.
    pub on_node: Option<u32>,
}

impl Rank {
    /// `None` for a process that is alone.
    pub fn from_environment() -> Option<Self> {
        Self::innermost(&|name| std::env::var(name).ok()).filter(|rank| rank.count != 1)
    }

    /// Whether the job may have a rank with this number.
    pub fn may_have(self, number: u32) -> bool {
        self.count == 0 || number < self.count
    }

    fn innermost(variable: &dyn Fn(&str) -> Option<String>) -> Option<Self> {
        let of = |[number, count, on_node]: Launcher<'_>| {
            let read = |name| variable(name)?.trim().parse().ok();
            Some(Self { number: read(number)?, count: read(count).unwrap_or(0), on_node: read(on_node) })
        };
        let setting = variable(SETTING).unwrap_or_default();
        let mut names = setting.split(',').map(str::trim);
        let named = std::array::from_fn(|_| names.next().unwrap_or_default());
        let [pmi, slurm] = [PMI, SLURM].map(|launcher| of(launcher).filter(|rank| rank.count > 0));
        // A launcher whose rank is not PMI's is an outer one.
        let is_pmis =
            |rank: &Self| pmi.is_none_or(|pmi| pmi.number == rank.number && [0, pmi.count].contains(&rank.count));
        let with_size = |rank: Self| Self { count: pmi.map_or(rank.count, |pmi| pmi.count), ..rank };
        let is_slurms = variable("PMIX_NAMESPACE").is_some_and(|name| name.starts_with("slurm"));
        [
            of(named),
            of(OPEN_MPI),
            of(FLUX).filter(is_pmis),
            of(PALS).filter(is_pmis).map(with_size),
            of(HYDRA).filter(|rank| rank.on_node.is_some()),
            pmi.filter(|pmi| pmi.on_node.is_some() || !slurm.as_ref().is_some_and(is_pmis)),
            of(PMIX).filter(|_| !is_slurms),
            slurm,
        ]
        .into_iter()
        .flatten()
        .next()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_numbers_are_the_innermost_launchers() {
        const SLURM: &str = "SLURM_PROCID=9 SLURM_STEP_NUM_TASKS=12 SLURM_LOCALID=5";
        const FLUX: &str = "FLUX_TASK_RANK=3 FLUX_JOB_SIZE=4 FLUX_TASK_LOCAL_ID=1";
        for (inner, expected) in [
            ("", (9, 12, Some(5))),
            ("PMI_RANK=9 PMI_SIZE=12", (9, 12, Some(5))),
            ("PMIX_RANK=9 PMIX_NAMESPACE=slurm.pmix.7.0", (9, 12, Some(5))),
            ("PMIX_RANK=9 PMIX_NAMESPACE=prterun-a-1@1", (9, 0, None)),
            ("PMI_RANK=9 PMI_SIZE=12 PMIX_RANK=2", (2, 0, None)),
            ("PMI_RANK=6 PMI_SIZE=8", (6, 8, None)),
            ("PMI_RANK=6 PMI_SIZE=8 PMI_LOCAL_RANK=2", (6, 8, Some(2))),
            ("PMI_RANK=6 PMI_SIZE=8 MPI_LOCALRANKID=2", (6, 8, Some(2))),
            ("PALS_RANKID=7 PALS_LOCAL_RANKID=3 PMIX_RANK=7", (7, 0, Some(3))),
            ("PALS_RANKID=7 PALS_LOCAL_RANKID=3 PMI_RANK=7 PMI_SIZE=8", (7, 8, Some(3))),
            (FLUX, (3, 4, Some(1))),
            (&format!("{FLUX} PMI_RANK=3 PMI_SIZE=4 MPI_LOCALRANKID=0 PALS_RANKID=3"), (3, 4, Some(1))),
            (&format!("{FLUX} PMI_RANK=6 PMI_SIZE=8 MPI_LOCALRANKID=2"), (6, 8, Some(2))),
            (&format!("{FLUX} OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2"), (0, 2, None)),
            ("OFFLOAD_RANK_VARIABLES=TASK,,LOCAL TASK=4 LOCAL=0", (4, 0, Some(0))),
            ("OFFLOAD_RANK_VARIABLES=TASK", (9, 12, Some(5))),
        ] {
            let pairs =
                Vec::from_iter(SLURM.split(' ').chain(inner.split(' ')).filter_map(|pair| pair.split_once('=')));
            let variable = |name: &str| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
            let Rank { number, count, on_node } = Rank::innermost(&variable).unwrap();
            assert_eq!((number, count, on_node), expected, "{inner}");
        }
    }
}
