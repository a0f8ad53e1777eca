//! `keel check`.

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use crate::files::{find_program, shown};
use crate::installation::Installation;
use crate::survey::Survey;

#[derive(clap::Args)]
#[command(
    after_help = "The exit status is 0 if all can run on Keel, 1 if something cannot, and 125 if a path cannot be read."
)]
pub(crate) struct Options {
    /// A program, a library, a command's name, or a folder such as a virtual or conda environment
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn describe(path: &Path, survey: &Survey) -> Vec<String> {
    let top = path.canonicalize().ok().filter(|top| top.is_dir());
    let short = |file: &Path| {
        let inside =
            top.as_ref().and_then(|top| file.strip_prefix(top).or(file.strip_prefix(path)).ok());
        shown(inside.unwrap_or(file)).to_string()
    };
    let mut lines = Vec::from_iter(
        survey.interpreter.iter().map(|program| format!("it is a script for {}", shown(program))),
    );
    for (runtime, &users) in &survey.runtimes {
        let detail = match users {
            _ if survey.absent.contains(runtime) => ", which is not installed".into(),
            _ if top.is_none() => String::new(),
            0 => ", which a program may open by name".into(),
            users => format!(", loaded by {}", counted(users, "file")),
        };
        lines.push(format!("runtime: {}{detail}", short(runtime)));
    }
    lines.extend(survey.with_keel.iter().map(|file| format!("{} has Keel built in", short(file))));
    lines.extend(survey.openacc.iter().map(|file| {
        format!("warning: {} imports OpenACC, and on Keel ends if it calls that", short(file))
    }));
    lines.extend(survey.unread.iter().map(|file| format!("warning: cannot read {file}")));
    lines
        .extend(survey.obstacles.iter().map(|(file, why)| format!("error: {} {why}", short(file))));
    let (users, symbols) =
        (counted(survey.users.len(), "file"), counted(survey.imports.len(), "OpenMP symbol"));
    if !survey.obstacles.is_empty() {
        lines.push(format!("{} cannot run on Keel", counted(survey.obstacles.len(), "file")));
    } else if !survey.users.is_empty() {
        lines.push(format!("Keel has all that is imported: {symbols}, by {users}"));
    } else if survey.with_keel.is_empty() && survey.runtimes.is_empty() {
        let hint = "it loads no OpenMP runtime as it starts; for what it may load later, check its folder or environment";
        lines.push(if top.is_some() { "nothing in it uses OpenMP" } else { hint }.into());
    }
    lines
}

pub(crate) fn run(keel: &Installation, options: &Options) -> Result<ExitCode> {
    let mut status = 0;
    for given in &options.paths {
        let path = if given.exists() { None } else { find_program(given.as_os_str()) };
        let path = path.as_ref().unwrap_or(given);
        match Survey::of(keel, path) {
            Ok(survey) => {
                status = status.max((!survey.obstacles.is_empty()).into());
                // A reader that has seen enough changes nothing about the answer.
                let _ = writeln!(
                    stdout(),
                    "{}\n  {}",
                    shown(path),
                    describe(path, &survey).join("\n  ")
                );
            }
            Err(error) => {
                eprintln!("keel: {error:#}");
                status = keel_objects::REFUSED;
            }
        }
    }
    Ok(status.into())
}
