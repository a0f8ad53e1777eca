//! What launchers and schedulers put in a process's environment.

use super::fields::number;
use crate::{Launch, Launcher, Name};

/// An MPI launcher's come first, as it may itself have been started by Slurm.
const RANKS: [(&[u8], Launcher); 5] = [
    (b"OMPI_COMM_WORLD_RANK=", Launcher::OpenMpi),
    (b"PMI_RANK=", Launcher::Pmi),
    (b"PMIX_RANK=", Launcher::Pmix),
    (b"PALS_RANKID=", Launcher::Pals),
    (b"SLURM_PROCID=", Launcher::Slurm),
];

/// A scheduler's come first, as they are what its users know a job by.
const JOBS: [&[u8]; 6] = [
    b"SLURM_JOB_ID=",
    b"SLURM_JOBID=",
    b"PBS_JOBID=",
    b"LSB_JOBID=",
    b"FLUX_JOB_ID=",
    b"PMIX_NAMESPACE=",
];

/// The best of each kind of variable so far.
#[derive(Default)]
pub(crate) struct Variables {
    rank: Option<(Launcher, u32)>,
    job: Option<(usize, Name)>,
    step: Option<u32>,
}

impl Variables {
    /// Takes some whole variables.
    pub(crate) fn add(&mut self, text: &[u8]) {
        for variable in text.split(|&byte| byte == 0) {
            let integer = |name: &[u8]| u32::try_from(number(variable.strip_prefix(name)?)?).ok();
            let rank = RANKS.iter().find_map(|&(name, launcher)| Some((launcher, integer(name)?)));
            self.rank = self.rank.into_iter().chain(rank).min();
            let job = JOBS.iter().enumerate().find_map(|(index, name)| {
                let id = variable.strip_prefix(*name).filter(|id| !id.is_empty())?;
                Some((index, Name::new(id)))
            });
            if job.is_some() {
                self.job = self.job.take().into_iter().chain(job).min();
            }
            self.step = self.step.or(integer(b"SLURM_STEP_ID=")).or(integer(b"SLURM_STEPID="));
        }
    }

    pub(crate) fn finish(self) -> Option<Launch> {
        // Slurm numbers its own steps, such as an interactive shell's, from the top of the range.
        let step = self.step.filter(|&step| step < 0xffff_fff0);
        let (launcher, rank) = match self.rank? {
            (Launcher::Slurm, 0) if step.is_none() => (Launcher::SlurmBatch, 0),
            other => other,
        };
        Some(Launch { launcher, rank, job: self.job.map(|(_, id)| id), step })
    }
}

/// What `/proc/PID/environ` says of how the process was launched, if it has a rank.
pub fn launch(text: &[u8]) -> Option<Launch> {
    let mut variables = Variables::default();
    variables.add(text);
    variables.finish()
}

/// The rank that a [`Launcher`] has put in `/proc/PID/environ`, if any has.
pub fn environ(text: &[u8]) -> Option<u32> {
    launch(text).map(|launch| launch.rank)
}
