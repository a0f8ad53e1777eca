//! What the main thread waits for between samples.

use std::process::ExitStatus;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::Result;
use crossterm::event::KeyCode;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;

use crate::system::SignalSet;

/// The signals that end the program when it has no job to pass them to.
pub const STOPS: [i32; 4] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT];
/// How long the main thread has to end cleanly. It may be stuck writing to a pipe that nobody reads.
const PATIENCE: Duration = Duration::from_secs(3);

pub enum Event {
    Stop,
    JobEnded(ExitStatus),
    InputEnded,
    Key(KeyCode),
    Resized,
    Suspend,
}

pub struct Events {
    pub sender: Sender<Event>,
    receiver: Receiver<Event>,
}

impl Events {
    pub fn new() -> Self {
        let (sender, receiver) = channel();
        Self { sender, receiver }
    }

    /// `None` once `deadline` has come.
    pub fn next_before(&self, deadline: Instant) -> Option<Event> {
        self.receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()
    }

    pub fn next(&self) -> Event {
        self.receiver.recv().expect("there is a sender in this struct")
    }

    /// Turns signals into [`Event::Stop`].
    pub fn stop_on_signals(&self) -> Result<()> {
        let is_nohup = SignalSet::ignored().contains(SIGHUP);
        let stops = STOPS.into_iter().filter(|&signal| signal != SIGHUP || !is_nohup);
        // A scheduler's notice to all of a job's processes is no reason to stop watching them.
        let mut signals = Signals::new(stops.chain([SIGUSR1, SIGUSR2]))?;
        let sender = self.sender.clone();
        std::thread::spawn(move || {
            if let Some(signal) = signals.forever().find(|signal| STOPS.contains(signal)) {
                let _ = sender.send(Event::Stop);
                exit_soon(signal);
            }
        });
        Ok(())
    }
}

pub fn exit_soon(signal: i32) -> ! {
    std::thread::sleep(PATIENCE);
    std::process::exit(128 + signal)
}
