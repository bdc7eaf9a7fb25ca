//! Printing that outlives its reader: a closed pipe or terminal must not cost a run its results.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write, stderr, stdout};

/// Writes a line of results to stdout. Nobody may be reading any more, but any other failure is one.
pub fn put(line: impl Display) -> anyhow::Result<()> {
    let unless_closed = |error: io::Error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) };
    Ok(writeln!(stdout(), "{line}").or_else(unless_closed)?)
}

/// Writes a message to stderr, if it still can.
pub fn say(line: impl Display) {
    writeln!(stderr(), "{line}").ok();
}
