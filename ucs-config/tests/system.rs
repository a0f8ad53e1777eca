//! Files and the environment.

use std::fs;
use std::process::Command;

use ucs_config::source::System;
use ucs_config::{Config, Field, mca, table};

table! {
    #[derive(Debug)]
    struct Layers("") {
        home: u32 = Field::new("HOME", "0"),
        chosen: u32 = Field::new("CHOSEN", "0"),
        here: u32 = Field::new("HERE", "0"),
        variable: u32 = Field::new("VARIABLE", "0"),
    }
}

/// It runs itself again, in the surroundings that it has set up.
#[test]
fn later_files_and_then_the_environment_override() {
    if std::env::var_os("DEMO_CONFIG_DIR").is_some() {
        let system = System::read("demo").unwrap();
        let mut config = Config::<Layers>::new("DEMO_").unwrap();
        config.load(system.entries()).unwrap();
        return println!("{config:?}");
    }
    let top = tempfile::tempdir().unwrap();
    let names = ["HOME", "CHOSEN", "HERE", "VARIABLE"];
    let directories = [1, 2, 3].map(|layer| {
        let directory = top.path().join(layer.to_string());
        let lines = names[layer - 1..].iter().map(|name| format!("DEMO_{name}={layer}\n"));
        fs::create_dir(&directory).unwrap();
        fs::write(directory.join("demo.conf"), lines.collect::<String>()).unwrap();
        directory
    });
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["later_files", "--nocapture"]).current_dir(&directories[2]);
    again
        .env("HOME", &directories[0])
        .env("DEMO_CONFIG_DIR", &directories[1])
        .env("DEMO_VARIABLE", "4");
    let output = String::from_utf8(again.output().unwrap().stdout).unwrap();
    assert!(output.contains("{ home: 1, chosen: 2, here: 3, variable: 4 }"), "{output}");
}

#[test]
fn a_file_that_is_absent_is_passed_over_and_one_that_cannot_be_read_is_named() {
    let top = tempfile::tempdir().unwrap();
    assert!(System::with_files([top.path().join("absent")]).is_ok());
    let huge = top.path().join("huge.conf");
    fs::File::create(&huge).unwrap().set_len(1 << 40).unwrap();
    let error = System::with_files([huge]).unwrap_err().to_string();
    assert!(error.ends_with("huge.conf\": the file is longer than 16 MiB"), "{error}");
}

/// Permissions do not stop the superuser, so here a link that leads to itself does.
#[test]
#[cfg(unix)]
fn places_that_cannot_be_read_cost_only_themselves() {
    if std::env::var_os("LOST_CONFIG_DIR").is_some() {
        let (system, mut reports) = (System::read("lost").unwrap(), Vec::new());
        let mut config = Config::<Layers>::new("LOST_").unwrap();
        assert!(config.load(system.entries()).is_err());
        config.load_lenient(system.entries(), |error| reports.push(error.to_string()));
        assert!(reports.len() == 1 && reports[0].ends_with("cannot be read"), "{reports:?}");
        assert!(system.unreachable()[0].ends_with("home/lost.conf"));
        assert!(mca::System::read().unreachable()[0].ends_with("mca-params.conf"));
        return println!("{config:?}");
    }
    let top = tempfile::tempdir().unwrap();
    let (home, chosen) = (top.path().join("home"), top.path().join("chosen"));
    std::os::unix::fs::symlink(&home, &home).unwrap();
    fs::create_dir_all(chosen.join("lost.conf")).unwrap();
    fs::write(top.path().join("lost.conf"), "LOST_HERE=3").unwrap();
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["places_that", "--nocapture"]).current_dir(&top);
    let output = again.env("HOME", home).env("LOST_CONFIG_DIR", chosen).output().unwrap();
    assert!(str::from_utf8(&output.stdout).unwrap().contains("here: 3"), "{output:?}");
}

#[test]
fn a_setting_may_be_named_like_the_search_path() {
    table! {
        struct Plugins("") { folder: std::path::PathBuf = Field::new("PLUGIN_CONFIG_DIR", "") }
    }
    if std::env::var_os("OWN_PLUGIN_CONFIG_DIR").is_some() {
        let system = System::read("own").unwrap();
        let mut config = Config::<Plugins>::new("OWN_").unwrap();
        config.load(system.entries()).unwrap();
        return println!("folder {:?}", config.folder);
    }
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["a_setting_may", "--nocapture"]).env("OWN_PLUGIN_CONFIG_DIR", "/a b");
    let output = again.output().unwrap();
    assert!(str::from_utf8(&output.stdout).unwrap().contains("folder \"/a b\""), "{output:?}");
}

#[test]
fn tune_files_are_named_by_arguments_and_must_exist() {
    let top = tempfile::tempdir().unwrap();
    fs::write(top.path().join("a"), "here = 1").unwrap();
    fs::write(top.path().join("b"), "here = 2\nhome = 2").unwrap();
    let nameless = mca::Named::new("", 0, 0, 0);
    let load = |list| {
        let places = [("HOME", top.path()), ("OPAL_SYSCONFDIR", top.path())];
        let system = mca::System::new(places, ["--tune", list]);
        let all = mca::Descriptor::new(nameless, nameless, nameless);
        let mut config = all.parameters::<Layers>("OMPI_MCA_").unwrap();
        config.load(system.entries()).map_err(|error| error.to_string())?;
        Ok::<_, String>((config.here, config.home))
    };
    assert_eq!(load("~/a,~/b"), Ok((1, 2)));
    assert!(load("~/c").unwrap_err().ends_with("the file cannot be read"));
}
