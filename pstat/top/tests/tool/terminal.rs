//! What a terminal shows.

use std::time::Duration;

use crate::shell::*;

/// A terminal of 80 columns, on a tmux server of its own.
struct Terminal(tempfile::TempDir, String);

impl Terminal {
    fn start(command: &str) -> Self {
        let (directory, path) = scratch();
        let terminal = Self(directory, path);
        terminal.tmux("-f /dev/null new-session -d -x 80 -y 24 timeout --foreground 100 sh -i", "");
        terminal
            .tmux("send-keys \"$2\" Enter", &format!("stty -g >{}/modes; {command}", terminal.1));
        terminal
    }

    fn tmux(&self, command: &str, argument: &str) -> String {
        stdout(&format!("tmux -u -S $1/socket {command}"), &[&self.1, argument])
    }

    /// Presses keys, and waits until the screen has `text`.
    fn press(&self, keys: &str, text: &str) -> String {
        self.tmux(&format!("send-keys {keys}"), "");
        let screens = (0..300).map(|_| {
            std::thread::sleep(Duration::from_millis(50));
            self.tmux("capture-pane -p", "")
        });
        screens
            .into_iter()
            .find(|screen| screen.contains(text))
            .unwrap_or_else(|| panic!("no {text} in\n{}", self.tmux("capture-pane -p", "")))
    }

    fn assert_restored(&self) {
        let check =
            format!("'stty -g | cmp - {}/modes && echo same$?' Enter", self.0.path().display());
        self.press(&check, "same0");
        assert_eq!(self.tmux("display-message -p '#{alternate_on} #{cursor_flag}'", ""), "0 1\n");
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        shell("tmux -S $1/socket kill-server", &[&self.1]);
    }
}

#[test]
fn keys_change_the_view_and_the_terminal_is_given_back() {
    let terminal = Terminal::start(&format!("{TOP} --update-rate 0.2 --pid 1,$$"));
    terminal.press("", "RSS");
    let first_pid = |screen: String| {
        let mut lines = screen.lines().skip_while(|line| !line.contains("CPU%"));
        let end = lines.next().unwrap().find("Pid").unwrap() + 3;
        lines.next().unwrap()[..end].rsplit(' ').next().unwrap().to_owned()
    };
    assert_eq!(first_pid(terminal.press("s", "sort: node")), "1");
    assert_ne!(first_pid(terminal.press("r", "reversed")), "1");
    assert!(terminal.press("v", "Tid").contains('#'));
    terminal.press("v", "Active threads");
    terminal.press("4", "Available");
    terminal.press("C-z", "Stopped");
    terminal.assert_restored();
    terminal.press("fg Enter", "view: nodes");
    terminal.press("q", "same0");
    terminal.press("clear Enter", "");
    terminal.assert_restored();
}

#[test]
fn keys_work_while_samples_come_from_a_pipe() {
    let terminal = Terminal::start(&format!(
        "{TOP} --pid $$ --json --update-rate 0.2 | {TOP} --merge --update-rate 0.2"
    ));
    terminal.press("", "Age");
    terminal.press("2", "Take them with --view threads");
    terminal.press("C-c", "stty -g");
    terminal.assert_restored();
}

#[test]
fn a_table_fits_with_whole_columns() {
    let table = |width: usize| {
        let command = format!(
            "stty rows 24 cols {width}; sed s/node-a/{}/ tests/logs/node-a.log | $0 --once --merge - tests/logs/node-b.log",
            "界".repeat(20)
        );
        stdout(&format!("script -qec \"{command}\" /dev/null </dev/null"), &[])
    };
    let headings = |table: &str| -> Vec<String> {
        let heading = table.lines().find(|line| line.contains("CPU%")).unwrap();
        heading
            .split("  ")
            .map(|title| title.trim().to_owned())
            .filter(|title| !title.is_empty())
            .collect()
    };
    let wide = table(250);
    assert!(
        wide.starts_with("Imbalance: rank 1 uses ") && wide.contains('█') && !wide.contains('\x1b'),
        "{wide}"
    );
    for width in [40, 80, 100] {
        let narrow = table(width);
        assert!(
            narrow.lines().all(|line| unicode_width::UnicodeWidthStr::width(line) <= width),
            "{narrow}"
        );
        assert!(headings(&narrow).iter().all(|title| headings(&wide).contains(title)), "{narrow}");
        assert!(
            ["Nodename", "Rank", "CPU%", "RSS"].iter().all(|title| narrow.contains(title)),
            "{narrow}"
        );
    }
}
