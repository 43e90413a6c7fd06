//! `kernbind man`: every subcommand's help as one manual page.

use std::io::{self, Write};

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

pub const EXAMPLES: &str = "\
Examples:
  kernbind man > kernbind.1";

pub fn page(command: Command) -> String {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let man = Man::new(command.clone()).title("KERNBIND");
    let mut page = part(&man, Man::render_title);
    // Hyphenation would break flags and file names.
    page += ".nr HY 0\n.nh\n.ad l\n";
    page += &part(&man, Man::render_name_section);
    page += &part(&man, Man::render_synopsis_section);
    page += &part(&man, Man::render_options_section);
    page.extend(command.get_subcommands().map(section));
    page + &afterword(&command, "SH")
}

fn part(man: &Man, render: fn(&Man, &mut dyn Write) -> io::Result<()>) -> String {
    let mut text = Vec::new();
    render(man, &mut text).expect("writing to memory cannot fail");
    String::from_utf8_lossy(&text).into_owned()
}

/// What would be a subcommand's own page, as a section with subsections.
fn section(command: &Command) -> String {
    if command.has_subcommands() {
        return command.get_subcommands().map(section).collect();
    }
    let title = command.get_bin_name().unwrap_or_default().to_uppercase();
    let about = command.get_about().unwrap_or_default();
    // clap_mangen's own synopsis drops the `--` before a program.
    let usage = command.clone().render_usage().to_string();
    let head = Roff::new()
        .control("SH", [title.as_str()])
        .text([bold(usage.trim_start_matches("Usage: "))])
        .control("PP", [])
        .text([roman(format!("{about}."))])
        .render();
    let options = part(&Man::new(command.clone()), Man::render_options_section);
    head + &options.replace("\n.SH ", "\n.SS ") + &afterword(command, "SS")
}

/// The titled paragraphs that end a command's help, with their lines as they are.
fn afterword(command: &Command, heading: &str) -> String {
    let (mut roff, text) = (Roff::new(), command.get_after_help().unwrap_or_default());
    for paragraph in text.to_string().split("\n\n") {
        let (title, lines) = paragraph.split_once(":\n").unwrap_or(("", paragraph));
        roff.control(heading, [title.to_uppercase().as_str()]);
        for line in lines.lines() {
            roff.text([roman(line.trim_start())]).control("br", []);
        }
    }
    roff.render()
}
