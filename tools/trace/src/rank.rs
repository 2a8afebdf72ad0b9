//! A process's place in a parallel job, as its launcher tells it.

/// The variables for the rank, the number of ranks, and the rank on its node. An MPI launcher that runs inside Slurm
/// passes Slurm's variables on unchanged, so those come last. Only a job step has Slurm's number of ranks.
const LAUNCHERS: [[&str; 3]; 3] = [
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"],
    ["PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"],
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"],
];

/// One of several processes that Open MPI, MPICH or Slurm has started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rank {
    /// Its number in the job.
    pub number: u32,
    /// How many there are.
    pub count: u32,
    /// Its number among those on its node.
    pub on_node: Option<u32>,
}

impl Rank {
    /// `None` for a process that is alone.
    pub fn from_environment() -> Option<Self> {
        let read = |name| std::env::var(name).ok()?.trim().parse().ok();
        let (index, number, count) = LAUNCHERS
            .iter()
            .enumerate()
            .find_map(|(index, [number, count, _])| Some((index, read(*number)?, read(*count)?)))?;
        // Slurm can start MPICH's ranks itself, and then sets some of the variables of each.
        let on_node = LAUNCHERS[index..].iter().find_map(|[.., on_node]| read(*on_node));
        (count > 1).then_some(Self { number, count, on_node })
    }
}
