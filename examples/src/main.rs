//! The `camouflage` command. It turns arguments into settings and prints: results to stdout, all else to stderr.
#![deny(clippy::print_stdout, clippy::print_stderr, reason = "they panic once the reader is gone")]

mod dataset;
mod detect;
mod evaluate;
mod export;
mod files;
mod flags;
mod inspect;
mod print;
mod progress;
mod reproduce;
mod signals;
mod streams;
mod train;

use std::process::ExitCode;

use camouflage_detect::Executor;
use camouflage_study::{Error, Kind};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

/// The system's allocator gives each image and gradient fresh pages, which can double a view's time at large textures.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures how far a texture can defeat an object detector.
#[derive(Parser)]
#[command(name = "camouflage", version)]
#[command(after_help = "Example: camouflage vehicle\nEach command's --help gives its defaults and examples.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Train a car's texture against a detector, evaluate it, and write a report
    #[command(after_help = "Example: camouflage vehicle --mesh car.obj --paint Body --out runs/my-car")]
    #[command(args = train::flags(Kind::Vehicle))]
    Vehicle(train::Arguments),
    /// Train a Voronoi pattern on people against a detector, evaluate it, and write a report
    #[command(after_help = "Example: camouflage voronoi --data photos --palette 1b2414,4f6b32,8a7a55,d8cfa8")]
    #[command(args = train::flags(Kind::Voronoi))]
    Voronoi(train::OnPeople),
    Export(export::Arguments),
    Evaluate(evaluate::Arguments),
    Reproduce(reproduce::Arguments),
    Dataset(dataset::Arguments),
    Detect(detect::Detect),
    Saliency(detect::Saliency),
    Inspect(inspect::Arguments),
    Print(print::Arguments),
}

#[derive(clap::Args)]
struct Device {
    /// Where the detector runs: cpu, cuda, cuda:N or metal. A GPU needs the cargo feature of its name
    #[arg(id = "device", long = "device", value_name = "DEVICE", default_value = "cpu", value_parser = Device::name)]
    name: String,
}

impl Device {
    fn name(text: &str) -> anyhow::Result<String> {
        Ok(Executor::check_name(text).map(|()| text.into())?)
    }

    /// Each command calls this before it downloads or writes anything.
    fn open(&self) -> anyhow::Result<Executor> {
        self.name.parse().map_err(wrong_call)
    }
}

fn main() -> ExitCode {
    let matches = Arguments::command().get_matches();
    let changes = matches.subcommand().map(|(_, matches)| flags::changes(matches)).unwrap_or_default();
    let outcome = match Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command {
        Command::Vehicle(arguments) => train::run(Kind::Vehicle, arguments, changes),
        Command::Voronoi(arguments) => train::run_on_people(arguments, changes),
        Command::Export(arguments) => export::run(arguments),
        Command::Evaluate(arguments) => evaluate::run(arguments, changes),
        Command::Reproduce(arguments) => reproduce::run(arguments, changes),
        Command::Dataset(arguments) => dataset::run(arguments, changes),
        Command::Detect(arguments) => detect::detect(arguments),
        Command::Saliency(arguments) => detect::saliency(arguments),
        Command::Inspect(arguments) => inspect::run(arguments, changes),
        Command::Print(arguments) => print::run(arguments, changes),
    };
    outcome.map_or_else(fail, |()| ExitCode::SUCCESS)
}

/// A fault of the arguments that only shows once they are used.
fn wrong_call(problem: impl ToString) -> anyhow::Error {
    Error::Settings(problem.to_string()).into()
}

/// Prints the error. A wrong call exits with 2, and a failed run with 1.
fn fail(error: anyhow::Error) -> ExitCode {
    let message = flags::with_flags(&error);
    let known =
        error.downcast().or_else(|it| it.downcast().map(Error::Data)).or_else(|it| it.downcast().map(Error::Detect));
    let hint = match &known {
        Ok(Error::FolderInUse(_)) => " (--out, --resume)".into(),
        Ok(Error::Unfinished(_)) => " (--resume)".into(),
        Ok(Error::Data(camouflage_data::Error::Mismatch(mismatch))) => match files::save_overlay(&mismatch.overlay) {
            Ok(name) => format!(". {name} shows the mask alone in red, the render alone in blue, and both in green"),
            Err(error) => format!(". The overlay picture could not be written into this folder: {error}"),
        },
        _ => String::new(),
    };
    streams::say(format!("error: {message}{hint}"));
    if known.is_ok_and(|error| error.is_wrong_call()) { 2.into() } else { ExitCode::FAILURE }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_help_has_examples_that_parse() {
        let all = Arguments::command();
        for command in all.get_subcommands().chain([&all]) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples: Vec<_> = help.lines().filter_map(|line| Some(&line[line.find("camouflage ")?..])).collect();
            assert!(examples.iter().any(|example| example.contains(command.get_name())), "{command} has no example");
            for example in examples {
                if let Err(error) = Arguments::try_parse_from(example.split_whitespace()) {
                    panic!("{example}: {error}");
                }
            }
        }
    }

    #[test]
    fn each_setting_gives_its_default() {
        // These name what to work on, or choose a way of working.
        let inputs =
            ["config", "resume", "photos", "results", "texture", "pattern", "palette-from", "input", "weights"];
        let mut lacking = Vec::new();
        for command in Arguments::command().get_subcommands() {
            for flag in command.get_opts().filter(|flag| flag.get_action().takes_values() && !flag.is_required_set()) {
                let (name, help) = (flag.get_long().unwrap(), flag.get_help().unwrap().to_string());
                if flag.get_default_values().is_empty() && !help.contains("[default: ") && !inputs.contains(&name) {
                    lacking.push(format!("{command} --{name}"));
                }
            }
        }
        assert!(lacking.is_empty(), "{lacking:?}");
    }
}
