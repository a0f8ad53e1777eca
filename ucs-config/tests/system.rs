//! Files and the environment.

use std::fs;
use std::process::Command;

use ucs_config::source::System;
use ucs_config::{Config, Field, table};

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
