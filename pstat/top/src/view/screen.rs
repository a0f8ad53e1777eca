//! The interactive view.

use std::fs::File;
use std::io::{self, Write, stdout};
use std::sync::mpsc::Sender;

use clap::ValueEnum;
use crossterm::event::{self, KeyCode};
use crossterm::style::{Print, PrintStyledContent, Stylize};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue};
use rustix::termios::{self, LocalModes, OptionalActions};
use signal_hook::consts::{SIGSTOP, SIGTSTP};
use signal_hook::iterator::Signals;

use super::layout::{Layout, Sort, View};
use super::page::page;
use crate::event::Event;
use crate::record::Sample;
use crate::{text, warnings};

/// The terminal, in raw mode and on its alternate screen until this is dropped.
pub struct Screen {
    terminal: File,
    /// The first row that is shown, and how many fit.
    scroll: usize,
    page_rows: usize,
}

fn next<T: ValueEnum + PartialEq>(value: &T, step: isize) -> T {
    let all = T::value_variants();
    let index = all.iter().position(|other| other == value).unwrap_or(0);
    all[(index as isize + step).rem_euclid(all.len() as isize) as usize].clone()
}

fn name(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
}

impl Screen {
    /// `None` unless standard output is a terminal that can be drawn on, with this program in its foreground.
    pub fn open(events: &Sender<Event>) -> io::Result<Option<Self>> {
        let is_foreground = termios::tcgetpgrp(stdout()) == Ok(rustix::process::getpgrp());
        if !is_foreground || std::env::var_os("TERM").is_some_and(|term| term == "dumb") {
            return Ok(None);
        }
        let screen = Self { terminal: File::open("/dev/tty")?, scroll: 0, page_rows: 1 };
        let (mut stops, sender) = (Signals::new([SIGTSTP])?, events.clone());
        screen.enter()?;
        std::thread::spawn(move || stops.forever().try_for_each(|_| sender.send(Event::Suspend)));
        let sender = events.clone();
        std::thread::spawn(move || {
            let events = std::iter::from_fn(|| event::read().ok());
            events
                .map(|event| {
                    event.as_key_press_event().map_or(Event::Resized, |key| Event::Key(key.code))
                })
                .try_for_each(|event| sender.send(event))
        });
        Ok(Some(screen))
    }

    fn enter(&self) -> io::Result<()> {
        warnings::hold();
        terminal::enable_raw_mode()?;
        // Ctrl-C must still reach a launcher earlier in the pipeline, which may also be reading the keys.
        let mut modes = termios::tcgetattr(&self.terminal)?;
        modes.local_modes |= LocalModes::ISIG;
        termios::tcsetattr(&self.terminal, OptionalActions::Now, &modes)?;
        execute!(stdout(), terminal::EnterAlternateScreen, cursor::Hide)
    }

    fn leave(&self) {
        let _ = execute!(stdout(), cursor::Show, terminal::LeaveAlternateScreen);
        let _ = terminal::disable_raw_mode();
        warnings::release();
    }

    /// Gives the terminal back, and stops until the shell continues the program.
    pub fn suspend(&self) -> io::Result<()> {
        self.leave();
        signal_hook::low_level::raise(SIGSTOP)?;
        self.enter()
    }

    /// Returns false for a key that quits.
    pub fn press(&mut self, key: KeyCode, layout: &mut Layout) -> bool {
        use KeyCode::{BackTab, Char, Down, End, Esc, Home, PageDown, PageUp, Tab, Up};
        let before = (layout.view, layout.sort, layout.is_reversed);
        match if let Char(letter) = key { Char(letter.to_ascii_lowercase()) } else { key } {
            Char('q') | Esc => return false,
            Char('v') | Tab => layout.view = next(&layout.view, 1),
            BackTab => layout.view = next(&layout.view, -1),
            Char(digit @ '1'..='4') => {
                layout.view = View::value_variants()[digit as usize - '1' as usize]
            }
            Char('s') => layout.sort = next::<Sort>(&layout.sort, 1),
            Char('r') => layout.is_reversed ^= true,
            Up | Char('k') => self.scroll = self.scroll.saturating_sub(1),
            Down | Char('j') => self.scroll += 1,
            PageUp => self.scroll = self.scroll.saturating_sub(self.page_rows),
            PageDown | Char(' ') => self.scroll += self.page_rows,
            Home => self.scroll = 0,
            End => self.scroll = usize::MAX,
            _ => {}
        }
        if before != (layout.view, layout.sort, layout.is_reversed) {
            self.scroll = 0;
        }
        true
    }

    pub fn draw(&mut self, samples: &[Sample], layout: &Layout) -> io::Result<()> {
        let size = termios::tcgetwinsize(stdout())?;
        let or = |size: u16, usual: usize| if size == 0 { usual } else { size.into() };
        let (width, height) = (or(size.ws_col, 80), or(size.ws_row, 24));
        let mut page = page(samples, layout, Some(width));
        if samples.is_empty() {
            page.table = vec![String::new()];
            page.notes = text::wrap("Waiting for the first sample…", width);
        }
        if page.warnings.len() > height / 3 {
            page.warnings.truncate((height / 3).saturating_sub(1));
            page.warnings
                .extend(text::wrap("More warnings do not fit.", width).into_iter().take(1));
        }
        let (heading, rows) = page.table.split_first().expect("a table has a heading");
        self.page_rows = height.saturating_sub(page.notes.len() + page.warnings.len() + 2).max(1);
        self.scroll = self.scroll.min(rows.len().saturating_sub(self.page_rows));
        let shown = &rows[self.scroll..rows.len().min(self.scroll + self.page_rows)];

        let order =
            format!("{}{}", name(&layout.sort), if layout.is_reversed { ", reversed" } else { "" });
        let mut keys =
            format!("q quit  v view: {}  s sort: {order}  r reverse", name(&layout.view));
        if shown.len() < rows.len() {
            keys += &format!(
                "  ↑↓ {}-{} of {}",
                self.scroll + 1,
                self.scroll + shown.len(),
                rows.len()
            );
        }
        text::shorten(&mut keys, width);

        let notes = page.notes.iter().map(|line| line.as_str().stylize());
        let warnings = page.warnings.iter().map(|line| line.as_str().bold());
        let lines = notes
            .chain(warnings)
            .chain([heading.as_str().reverse()])
            .chain(shown.iter().map(|line| line.as_str().stylize()));
        let mut frame = Vec::new();
        queue!(frame, cursor::MoveTo(0, 0))?;
        for line in lines.take(height - 1) {
            // At the last column, clearing the rest of a line would take that column too.
            let is_full = text::width(line.content()) >= width;
            queue!(frame, PrintStyledContent(line))?;
            if !is_full {
                queue!(frame, Clear(ClearType::UntilNewLine))?;
            }
            queue!(frame, Print("\r\n"))?;
        }
        queue!(
            frame,
            Clear(ClearType::FromCursorDown),
            cursor::MoveTo(0, height as u16 - 1),
            PrintStyledContent(keys.dim())
        )?;
        // A frame ends with a line break, so that a recording of the session has whole lines.
        queue!(frame, cursor::MoveTo(0, 0), Print("\r\n"))?;
        stdout().write_all(&frame).and_then(|()| stdout().flush())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.leave();
    }
}
