//! The `camouflage` command. Results go to stdout, progress and messages to stderr.

mod car;
mod dataset;
mod detect;
mod evaluate;
mod exit;
mod export;
mod files;
mod flags;
mod inspect;
mod loading;
mod people;
mod print;
mod reproduce;
mod run;
mod saliency;
mod scene;
mod vehicle;
mod voronoi;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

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
    exit::code_of(&error)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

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
