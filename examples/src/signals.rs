//! The signals that ask a run to save itself and stop.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// A flag that is set by Ctrl-C, by `kill`, and when the terminal closes.
pub fn listen() -> io::Result<Arc<AtomicBool>> {
    let asked_to_stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // The first signal lets the step finish and be saved. A second one ends the program at once.
        flag::register_conditional_default(signal, asked_to_stop.clone())?;
        flag::register(signal, asked_to_stop.clone())?;
    }
    // A closing terminal can send this one twice, so it never ends the program at once.
    #[cfg(unix)]
    if hang_up_kills() {
        flag::register(signal_hook::consts::SIGHUP, asked_to_stop.clone())?;
    }
    Ok(asked_to_stop)
}

/// Not so under `nohup`, which a handler would undo. A child inherits the answer, and asking it needs no `unsafe`.
#[cfg(unix)]
fn hang_up_kills() -> bool {
    std::process::Command::new("/bin/sh").args(["-c", "kill -HUP $$"]).status().is_ok_and(|end| !end.success())
}
