//! The flags of a car's scene and of people's together, for commands that take either.

use std::path::PathBuf;
use std::sync::LazyLock;

use camouflage_data::{Error, Placement};
use camouflage_study::{AnyScene, ExhibitConfig, SceneOptions};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

use crate::car::{self, CarFlags};
use crate::people::PeopleFlags;

static CAR: LazyLock<Command> = LazyLock::new(|| CarFlags::augment_args(Command::new("car")));
static PEOPLE: LazyLock<Command> = LazyLock::new(|| PeopleFlags::augment_args(Command::new("people")));

pub struct SceneFlags {
    car: CarFlags,
    people: PeopleFlags,
    pub data: Option<PathBuf>,
    /// Those on the command line.
    given: Vec<&'static Arg>,
}

fn has(command: &Command, flag: &Arg) -> bool {
    command.get_arguments().any(|own| own.get_id() == flag.get_id())
}

/// Every flag once: both kinds of scene have `--data` and `--backgrounds`.
fn all_flags() -> impl Iterator<Item = &'static Arg> {
    CAR.get_arguments().chain(PEOPLE.get_arguments().filter(|flag| !has(&CAR, flag)))
}

impl Args for SceneFlags {
    fn augment_args(command: Command) -> Command {
        let heading = |flag: &Arg| match (has(&CAR, flag), has(&PEOPLE, flag)) {
            (true, true) => "Scene",
            (true, false) => "Scene of a car",
            _ => "Scene of people",
        };
        let flags =
            all_flags().enumerate().map(|(place, flag)| flag.clone().help_heading(heading(flag)).display_order(place));
        command
            .args(flags)
            .mut_arg("data", |flag| {
                flag.help("For a car, a CARLA data set of it. For people, photos with labels [default: built in]")
            })
            .mut_arg("backgrounds", |flag| {
                flag.help("A folder of photos to put behind the car or the people [default: their own surroundings]")
            })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SceneFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let is_given = |flag: &&Arg| matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
        Ok(Self {
            car: CarFlags::from_arg_matches(matches)?,
            people: PeopleFlags::from_arg_matches(matches)?,
            data: matches.get_one("data").cloned(),
            given: all_flags().filter(is_given).collect(),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

impl SceneFlags {
    /// The names of the flags that were given, without their dashes.
    pub fn given(&self) -> impl Iterator<Item = &'static str> {
        self.given.iter().filter_map(|flag| flag.get_long())
    }

    /// Whether a flag was given that only people have.
    pub fn means_people(&self) -> bool {
        self.given.iter().any(|flag| !has(&CAR, flag))
    }

    pub fn apply(&self, scene: &mut SceneOptions) -> Result<(), Error> {
        let (own, shown) = match scene {
            SceneOptions::Car(_) => (&*CAR, "a car"),
            SceneOptions::People(_) => (&*PEOPLE, "people"),
        };
        if let Some(flag) = self.given.iter().find(|flag| !has(own, flag)).and_then(|flag| flag.get_long()) {
            return Err(Error::Setting(format!("--{flag} does not apply to a scene of {shown}")));
        }
        let given: Vec<_> = self.given().collect();
        match scene {
            SceneOptions::Car(car) => self.car.clone().apply(car),
            SceneOptions::People(people) => {
                // What a run took from its own data set, or from its garments, does not carry over to others.
                if given.contains(&"data") {
                    (people.garments, people.placement) =
                        (Vec::new(), people.placement.filter(|&it| it == Placement::Patch));
                }
                self.people.apply(people);
                people.shading &= given.contains(&"shading") || people.placement != Some(Placement::Patch);
            }
        }
        Ok(())
    }

    /// Opens the scene of settings to which these flags were applied.
    pub fn open(&self, config: &ExhibitConfig) -> anyhow::Result<AnyScene> {
        Ok(match &config.scene {
            SceneOptions::Car(options) => AnyScene::Car(car::open(options, config.detector.size)?.into()),
            SceneOptions::People(options) => AnyScene::People(self.people.open(options, &config.detector)?.into()),
        })
    }
}
