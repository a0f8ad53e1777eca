//! `OMP_DISPLAY_ENV`, in the form that libgomp has.

use core::fmt::{self, Write};

use bomp_backend::{State, TaskControls, WaitPolicy};
use ucs_config::{Choice, Value};

use super::Options;
use super::allocator::DefaultAllocator;
use super::values::{Binding, Offload, RunSchedule};
use crate::console::{Console, write_lossy};

enum Shown<'a> {
    Switch(bool),
    Number(usize),
    Word(&'a str),
    Other(&'a dyn Fn(&mut dyn Write) -> fmt::Result),
}

/// Shows the settings with which programs start, and the present affinity format.
#[cold]
pub(crate) fn display(
    state: &State,
    options: &Options,
    format: &[u8],
    verbose: bool,
) -> fmt::Result {
    use Shown::*;
    let out: &mut dyn Write = &mut Console::new(state.backend());
    let (device, task) = (state.device(), state.task());
    let number = |number: u32| Number(number as usize);
    let threads = |out: &mut dyn Write| match &options.threads {
        Some(list) => list.print(out),
        None => write!(out, "{}", task.threads),
    };
    let binds = |out: &mut dyn Write| match &options.binds {
        Some(list) => list.print(out),
        None => Binding::ALL[task.bind as usize].0.print(out),
    };
    let schedule = |out: &mut dyn Write| RunSchedule(task.schedule, false).print(out);
    let places = |out: &mut dyn Write| options.places.print(out);
    let format = |out: &mut dyn Write| write_lossy(out, format);
    let limit = Some(task.thread_limit).filter(|&limit| limit != TaskControls::NO_LIMIT);
    let allocator = |out: &mut dyn Write| DefaultAllocator::print_installed(options.allocator, out);
    let default_device = |out: &mut dyn Write| write!(out, "{}", task.default_device);
    let spins = match device.wait_policy {
        WaitPolicy::Spins(spins) => number(spins),
        WaitPolicy::Passive => Number(0),
        WaitPolicy::Active => Word("INFINITE"),
        _ => Word(""),
    };
    let is_active = device.wait_policy == WaitPolicy::Active;
    let standard = [
        ("_OPENMP", Word("201511")),
        ("OMP_DYNAMIC", Switch(task.dynamic)),
        ("OMP_NESTED", Switch(task.nested())),
        ("OMP_NUM_THREADS", Other(&threads)),
        ("OMP_SCHEDULE", Other(&schedule)),
        ("OMP_PROC_BIND", Other(&binds)),
        ("OMP_PLACES", Other(&places)),
        ("OMP_STACKSIZE", Number(device.stack_size)),
        ("OMP_WAIT_POLICY", Word(if is_active { "ACTIVE" } else { "PASSIVE" })),
        ("OMP_THREAD_LIMIT", number(limit.unwrap_or(u32::MAX))),
        ("OMP_MAX_ACTIVE_LEVELS", number(task.max_active_levels.into())),
        ("OMP_NUM_TEAMS", number(device.teams)),
        ("OMP_TEAMS_THREAD_LIMIT", number(device.teams_thread_limit)),
        ("OMP_CANCELLATION", Switch(options.cancellation)),
        ("OMP_DEFAULT_DEVICE", Other(&default_device)),
        ("OMP_MAX_TASK_PRIORITY", number(options.max_priority)),
        ("OMP_DISPLAY_AFFINITY", Switch(options.display_affinity)),
        ("OMP_AFFINITY_FORMAT", Other(&format)),
        ("OMP_ALLOCATOR", Other(&allocator)),
        ("OMP_TARGET_OFFLOAD", Word(options.offload.unwrap_or(Offload::Default).name())),
    ];
    let own = [
        ("GOMP_CPU_AFFINITY", Word("")),
        ("GOMP_STACKSIZE", Number(device.stack_size)),
        ("GOMP_SPINCOUNT", spins),
        ("BOMP_REQUIRE_THREADS", Switch(options.require_threads)),
    ];
    out.write_str("\nOPENMP DISPLAY ENVIRONMENT BEGIN\n")?;
    for (name, shown) in standard.iter().chain(if verbose { &own[..] } else { &[] }) {
        write!(out, "  {name} = '")?;
        match shown {
            Switch(on) => out.write_str(if *on { "TRUE" } else { "FALSE" }),
            Number(number) => write!(out, "{number}"),
            Word(word) => out.write_str(word),
            Other(write) => write(out),
        }?;
        out.write_str("'\n")?;
    }
    out.write_str(concat!(
        "  BOMP_VERSION = 'Keel ",
        env!("CARGO_PKG_VERSION"),
        "'\nOPENMP DISPLAY ENVIRONMENT END\n"
    ))
}
