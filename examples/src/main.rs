//! The `camouflage` command. Results go to stdout, progress and messages to stderr.

mod car;
mod dataset;
mod detect;
mod evaluate;
mod export;
mod flags;
mod inspect;
mod loading;
mod people;
mod print;
mod reproduce;
mod run;
mod saliency;
mod vehicle;
mod voronoi;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Measures how far a texture can defeat an object detector.
#[derive(Parser)]
#[command(name = "camouflage", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Vehicle(Box<vehicle::Arguments>),
    Voronoi(Box<voronoi::Arguments>),
    Export(export::Arguments),
    Evaluate(Box<evaluate::Arguments>),
    Reproduce(Box<reproduce::Arguments>),
    Dataset(Box<dataset::Arguments>),
    Detect(detect::Arguments),
    Saliency(saliency::Arguments),
    Inspect(Box<inspect::Arguments>),
    Print(Box<print::Arguments>),
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Vehicle(arguments) => vehicle::run(*arguments),
        Command::Voronoi(arguments) => voronoi::run(*arguments),
        Command::Export(arguments) => export::run(arguments),
        Command::Evaluate(arguments) => evaluate::run(*arguments),
        Command::Reproduce(arguments) => reproduce::run(*arguments),
        Command::Dataset(arguments) => dataset::run(*arguments),
        Command::Detect(arguments) => detect::run(arguments),
        Command::Saliency(arguments) => saliency::run(arguments),
        Command::Inspect(arguments) => inspect::run(*arguments),
        Command::Print(arguments) => print::run(*arguments),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::from(if is_wrong_call(&error) { 2 } else { 1 })
}

/// Whether the arguments were at fault, in a way that only shows once they are used.
fn is_wrong_call(error: &anyhow::Error) -> bool {
    use camouflage_detect::Error::{Size, UnknownClass, UnknownDetector};
    matches!(error.downcast_ref(), Some(Size(_) | UnknownClass { .. } | UnknownDetector(_)))
        || matches!(error.downcast_ref(), Some(camouflage_data::Error::Setting(_)))
        || error.downcast_ref().is_some_and(run::is_wrong_call)
}
