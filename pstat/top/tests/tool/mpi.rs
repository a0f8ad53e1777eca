//! Real jobs, under MPICH and Open MPI.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::shell::*;

#[test]
fn each_rank_of_a_real_job_is_shown_once() {
    let _alone = alone();
    for (library, flags) in
        [("mpich", ""), ("openmpi", "--allow-run-as-root --oversubscribe --mca btl self,vader")]
    {
        let scratch = tempfile::tempdir().unwrap();
        let [job, end] =
            ["keel-job", "end"].map(|name| scratch.path().join(name).display().to_string());
        stdout("mpicc.$1 tests/job.c -o $2", &[library, &job]);
        // Each rank is a script's child.
        let launch =
            format!("exec timeout 100 mpiexec.{library} {flags} -n 4 sh -c '{job} {end}; true'");
        let mut launcher =
            Command::new("sh").args(["-c", &launch]).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(launcher.stdout.take().unwrap()).lines();
        assert_eq!(lines.by_ref().take(4).count(), 4);
        let tables = [
            "$0 --once",
            "mpiexec.mpich -ppn 1 -n 1 $0 --json --once | $0 --merge --once",
            "$0 --once --bynode --rank '3, 1'",
        ];
        let tables = tables.map(|script| shell(script, &[]));
        std::fs::write(end, "").unwrap();
        assert!(launcher.wait().unwrap().success());

        let [direct, merged, chosen] = tables.map(|output| {
            // Other jobs of this user may be running.
            let table = String::from_utf8(output.stdout).unwrap();
            let is_ours = |line: &&str| line.starts_with("Nodename") || line.contains(" keel-job ");
            table.lines().filter(is_ours).collect::<Vec<_>>().join("\n")
        });
        for table in [&direct, &merged] {
            let mut ranks = column(table, 2);
            assert_eq!((ranks[0], column(table, 1)), ("2", vec!["keel-job"; 4]), "{table}");
            ranks.sort_unstable();
            assert_eq!(ranks, ["0", "1", "2", "3"]);
            assert_eq!(column(table, 15), ["2"; 4], "each has its script");
        }
        assert_eq!(column(&chosen, 2), ["1", "3"]);
    }
}

/// It takes two cores to bind two threads well.
#[test]
fn a_hybrid_job_is_warned_of_only_when_it_is_bound_badly() {
    let (_alone, (_scratch, path)) = (alone(), scratch());
    let cores: usize = stdout("nproc", &[]).trim().parse().unwrap();
    assert!(cores >= 2);
    let open_mpi = "--allow-run-as-root --mca btl self,vader";
    for (library, flags, to_one_core) in
        [("mpich", "", "hwthread"), ("openmpi", open_mpi, "hwthread")]
    {
        stdout("mpicc.$1 -fopenmp tests/hybrid.c -o $2/hybrid", &[library, &path]);
        let run = |settings: &str, binding: &str| {
            let launch =
                format!("mpiexec.{library} {flags} --bind-to {binding} -n 1 {path}/hybrid");
            both(&format!("{settings} $0 --update-rate 0.4 --view threads -- {launch}"), &[])
        };
        let (table, said) = run("OMP_NUM_THREADS=2", to_one_core);
        assert!(
            said.contains("warning: ") && said.contains("2 busy threads of rank 0 share core "),
            "{said}{table}"
        );
        assert!(said.contains("% of 2 cores") && said.contains("Warning, in "), "{said}");

        let (table, said) =
            run("OMP_NUM_THREADS=2 OMP_PLACES=threads OMP_PROC_BIND=spread", "none");
        // That other processes take the cores is true of a busy machine, and no fault of the job's.
        let mut warnings = said
            .lines()
            .filter(|line| line.contains("arning") && !line.contains("other processes"));
        assert!(warnings.next().is_none() && said.contains("Job "), "{said}{table}");

        if library == "mpich" {
            let (_, said) = run(&format!("OMP_NUM_THREADS={}", 2 * cores), "none");
            assert!(
                said.contains(&format!("oversubscribed: {} busy threads have ", 2 * cores)),
                "{said}"
            );
        }
    }
}
