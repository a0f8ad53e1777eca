use crate::Name;

/// What gave a process its rank. Where a process has the variables of several, the least counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Launcher {
    /// Open MPI, with `OMPI_COMM_WORLD_RANK`.
    OpenMpi,
    /// Hydra, which MPICH and Intel MPI use, or another server of PMI, with `PMI_RANK`.
    Pmi,
    /// A server of PMIx, with `PMIX_RANK`.
    Pmix,
    /// HPE Cray's PALS, with `PALS_RANKID`.
    Pals,
    /// Slurm's `srun`, with `SLURM_PROCID`.
    Slurm,
    /// `SLURM_PROCID=0` outside any step. A batch script has this, and so has all that it starts.
    SlurmBatch,
}

/// A process's place in a parallel job. Its children inherit it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Launch {
    /// What gave it its rank.
    pub launcher: Launcher,
    /// Its rank.
    pub rank: u32,
    /// The job's identifier from Slurm, PBS, LSF or Flux, or else its PMIx namespace.
    pub job: Option<Name>,
    /// The step of a Slurm job.
    pub step: Option<u32>,
}
