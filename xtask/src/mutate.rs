//! `cargo xtask mutate`: which memory orderings and fences the loom models hold.
//!
//! The models are built once. Under loom, the atomics of `bomp-backend` write where they are called
//! from to the file `$KEEL_REACHED`, and weaken the one call that `$KEEL_WEAKEN` names. So each model
//! runs once as it is, and then each site is tried with the models that reach it, quickest first.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::process::{Outcome, limited, read};
use crate::source::{Site, sites};
use crate::workspace::{read_toml, root, shell, target_dir};

/// The packages whose atomics are the backend's, and their roots.
const PACKAGES: [(&str, &str); 2] =
    [("bomp-backend", "bomp-backend/src/lib.rs"), ("bomp", "bomp/runtime/src/lib.rs")];
/// The sites that no model catches, each with its reason.
const LIST: &str = "ci/orderings.toml";
/// For a model as it is.
const TIME_LIMIT: Duration = Duration::from_secs(3600);

/// The options of `cargo xtask mutate`.
#[derive(clap::Args, Debug, Default)]
pub struct Options {
    /// Try only the sites whose names have one of these in them, such as a folder or a function
    #[arg(value_name = "TEXT")]
    filters: Vec<String>,
    /// Run only the models whose names have this in them
    #[arg(long, value_name = "TEXT")]
    models: Option<String>,
}

struct Model {
    program: PathBuf,
    name: String,
    time: Duration,
    reached: BTreeSet<String>,
}

impl Model {
    fn command(&self, limit: Duration) -> Command {
        let mut command = limited(&self.program, limit);
        command
            .args(["--exact", &self.name])
            .env_remove("KEEL_WEAKEN")
            .env_remove("KEEL_FULL")
            .env("RUST_BACKTRACE", "0");
        command
    }

    /// Runs a model as it is, and notes the sites that it reaches.
    fn survey(program: PathBuf, name: String) -> Result<Self> {
        let mut model = Self { program, name, time: Duration::ZERO, reached: BTreeSet::new() };
        let (log, start) = (tempfile::NamedTempFile::new()?, Instant::now());
        let output = model.command(TIME_LIMIT).env("KEEL_REACHED", log.path()).output()?;
        let printed = String::from_utf8_lossy(&output.stdout);
        ensure!(output.status.success(), "{} fails with nothing weakened\n{printed}", model.name);
        model.time = start.elapsed();
        model.reached = std::fs::read_to_string(log)?.lines().map(String::from).collect();
        eprintln!("{:>6.1} s  {}", model.time.as_secs_f64(), model.name);
        Ok(model)
    }

    /// A weaker ordering gives more executions to try. Running out of time shows no fault.
    fn catches(&self, site: &Site) -> Result<bool> {
        let mut command = self.command(20 * self.time + Duration::from_secs(60));
        command.env("KEEL_WEAKEN", &site.location).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(!matches!(Outcome::of(command.status()?), Outcome::Exited(0) | Outcome::TimedOut))
    }
}

/// Does `work` on each item, on all processors, and keeps their order.
fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let share = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        Vec::from_iter(indices.map_while(|index| Some((index, work(items.get(index)?)))))
    };
    let count = thread::available_parallelism()?.get();
    let results: BTreeMap<_, _> = thread::scope(|scope| {
        let threads = Vec::from_iter((0..count).map(|_| scope.spawn(share)));
        threads.into_iter().flat_map(|thread| thread.join().expect("a thread panicked")).collect()
    });
    results.into_values().collect()
}

/// The models, quickest first.
fn models(wanted: &str) -> Result<Vec<Model>> {
    let (sh, directory) = (shell()?, target_dir().join("loom"));
    let packages = PACKAGES.map(|(name, _)| format!("--package={name}"));
    let build = cmd!(
        sh,
        "cargo test --quiet --release --lib --no-run --message-format=json-render-diagnostics
            --target-dir {directory} {packages...}"
    );
    let mut listed = Vec::new();
    for line in build.env("RUSTFLAGS", "--cfg loom").read()?.lines() {
        if let Some(program) =
            serde_json::from_str::<serde_json::Value>(line)?["executable"].as_str()
        {
            let list = read(Command::new(program).args(["--list", "loom_"]))?;
            let names = list.lines().filter_map(|line| line.strip_suffix(": test"));
            let names = names.filter(|name| name.contains(wanted));
            listed.extend(names.map(|name| (PathBuf::from(program), name.to_owned())));
        }
    }
    let mut models =
        in_parallel(&listed, |(program, name)| Model::survey(program.clone(), name.clone()))?;
    models.sort_by_key(|model| model.time);
    Ok(models)
}

/// Weakens each site in turn, and holds the result to the list.
pub fn run(options: &Options) -> Result<()> {
    let reasons: BTreeMap<String, String> = read_toml(LIST)?;
    let is_chosen = |name: &str| {
        options.filters.is_empty() || options.filters.iter().any(|text| name.contains(text))
    };
    let mut chosen = Vec::new();
    for (_, file) in PACKAGES {
        chosen.extend(sites(root(), file)?.into_iter().filter(|site| is_chosen(&site.name)));
    }
    ensure!(!chosen.is_empty(), "no site has such a name");
    let models = models(options.models.as_deref().unwrap_or_default())?;
    let caught = in_parallel(&chosen, |site| {
        let reaching =
            Vec::from_iter(models.iter().filter(|model| model.reached.contains(&site.location)));
        for model in &reaching {
            if model.catches(site)? {
                println!("caught     {}  by {}", site.name, model.name);
                return Ok(true);
            }
        }
        let label = if reaching.is_empty() { "unreached" } else { "uncaught" };
        println!("{label:<10} {}  at {}", site.name, site.location);
        Ok(false)
    })?;

    let uncaught = chosen.iter().zip(caught).filter(|(_, is_caught)| !is_caught);
    let uncaught = BTreeSet::from_iter(uncaught.map(|(site, _)| &site.name));
    println!();
    for name in &uncaught {
        println!(
            "{name}\n    {}",
            reasons.get(*name).map_or("NO REASON IS LISTED", String::as_str)
        );
    }
    println!("{} of {} orderings and fences are uncaught", uncaught.len(), chosen.len());
    let stale =
        Vec::from_iter(reasons.keys().filter(|name| is_chosen(name) && !uncaught.contains(name)));
    ensure!(stale.is_empty(), "{LIST} lists sites that are caught or gone: {stale:#?}");
    ensure!(
        uncaught.iter().all(|name| reasons.contains_key(*name)),
        "each uncaught site needs a model that catches it, a weaker ordering, or a reason in {LIST}"
    );
    let is_whole = options.filters.is_empty();
    ensure!(!is_whole || 10 * uncaught.len() <= chosen.len(), "more than one in ten is uncaught");
    Ok(())
}
