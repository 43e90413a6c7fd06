//! Flags, made from the library's tables of options.

use std::ffi::OsString;

use clap::builder::{OsStringValueParser, PathBufValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueHint};
use kernbind::internal::{Form, Options, Row};
use kernbind::{Job, KernelOptions, Settings};

/// A heading's flags come from several structs, so their order in `--help` is given here. One that
/// is left out comes last under its heading.
const HELP_ORDER: &str = "inputs outputs parameters iterations until device memory each \
    size depth range channels preview \
    defines include bind border entry writeback runover worksets grid groups precision time fps check no-optimize \
    frames codec crf encoder-options decoder ignore-damage";

/// Where those flags start in `--help`: after a subcommand's own, unless these say otherwise.
const FIRST_PLACE: usize = 100;
pub const LAST_PLACE: usize = 900;

/// A flag for each option of `T`, to flatten into a subcommand.
pub struct Flags<T>(pub T);

impl<T: Options> Args for Flags<T> {
    fn augment_args(command: Command) -> Command {
        command.args(T::default().table().iter().map(flag::<T>))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: Options> FromArgMatches for Flags<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self(T::default());
        flags.update_from_arg_matches(matches)?;
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for row in self.0.table() {
            for word in matches.get_raw(row.key).into_iter().flatten() {
                row.value.set(word).expect("the flag's parser tried it");
            }
        }
        Ok(())
    }
}

fn flag<T: Options>(row: &Row) -> Arg {
    let Row {
        key, description, ..
    } = *row;
    let place = HELP_ORDER.split(' ').position(|listed| listed == key);
    let flag = describe(Arg::new(key), row)
        .help_heading(description.heading)
        .display_order(place.map_or(LAST_PLACE, |place| FIRST_PLACE + place));
    // Trying each word here lets clap report a mistake, with the flag's name.
    let try_word = move |word: OsString| T::default().set(key, word);
    let flag = match row.value.form() {
        Form::Switch => return flag.action(ArgAction::SetTrue),
        Form::Path => flag.value_parser(PathBufValueParser::new()),
        _ => flag.value_parser(OsStringValueParser::new().try_map(try_word)),
    };
    flag.action(match row.value.is_list() {
        true => ArgAction::Append,
        false => ArgAction::Set,
    })
}

/// Gives `flag` the names and habits of an option, and its help unless it has some.
fn describe(flag: Arg, row: &Row) -> Arg {
    let (description, form) = (row.description, row.value.form());
    let help = flag.get_help().cloned().unwrap_or(description.help.into());
    let flag = flag
        .help(help)
        .short(description.short)
        .long(description.long.unwrap_or(row.key))
        .value_name(description.value_name);
    match form {
        Form::NamedPath => flag.value_hint(ValueHint::FilePath),
        Form::Path if description.value_name == Some("FOLDER") => {
            flag.value_hint(ValueHint::DirPath)
        }
        Form::Number => flag.allow_negative_numbers(description.signed),
        _ => flag.allow_hyphen_values(description.signed),
    }
}

/// For the flags that another subcommand has in common with `run`.
pub trait LikeRun {
    /// `#[arg(like_run = "KEY")]` describes a field as that option. A doc comment replaces its help.
    fn like_run(self, key: &str) -> Self;
}

impl LikeRun for Arg {
    fn like_run(self, key: &str) -> Self {
        let (mut job, mut kernel, mut settings) =
            (Job::new(), KernelOptions::default(), Settings::default());
        let tables = [job.table(), kernel.table(), settings.table()];
        let row = tables.iter().flatten().find(|row| row.key == key);
        let row = row.expect("`run` has this option");
        // The derive sees no `long`, and would let a list take several words, as positional ones do.
        describe(self, row).num_args(usize::from(row.value.form() != Form::Switch))
    }
}
