//! The hidden subcommand `generate`: documentation derived from the code, for `make install` and `make docs`.

use crate::duration::format_duration;
use crate::output::{copy_to_stdout, create_directory, print_line};
use crate::pipeline::property::{Property, PropertyKind, format_value, list_properties};
use anyhow::Result;
use clap::Command;
use clap_complete::Shell;
use gst::prelude::*;
use std::path::PathBuf;

const ELEMENTS: [&str; 4] = ["vadfilter", "phonesegmenter", "hfccextract", "speechsegsink"];
/// The properties that change the defaults of other properties.
const PRESET_PROPERTIES: [&str; 2] = ["method", "convention"];
const HELP_WIDTH: usize = 110;

#[derive(clap::Subcommand, Debug)]
pub enum Generate {
    /// Write a man page for each subcommand
    Man { output_directory: PathBuf },
    /// Print the completions for a shell
    Completions { shell: Shell },
    /// Print docs/properties.md
    Properties,
    /// Print docs/cli-reference.md
    CliReference,
}

fn format_valid_values(property: &Property) -> String {
    match &property.kind {
        PropertyKind::Duration(range) => {
            format!("{} to {}", format_duration(*range.start()), format_duration(*range.end()))
        }
        PropertyKind::Float(range) => format!("{} to {}", range.start(), range.end()),
        PropertyKind::Integer(range) if *range.end() == i64::from(i32::MAX) => format!("{} or more", range.start()),
        PropertyKind::Integer(range) => format!("{} to {}", range.start(), range.end()),
        PropertyKind::Enum(values) => {
            let lines: Vec<_> = values.iter().map(|value| format!("`{}`: {}", value.nick, value.description)).collect();
            lines.join("<br>")
        }
        PropertyKind::Boolean | PropertyKind::Text => String::new(),
    }
}

/// Formats a table of the defaults that differ between an element's methods or conventions.
fn format_preset_defaults(factory: &str, properties: &[Property]) -> Result<String> {
    let Some(preset) = properties.iter().find(|property| PRESET_PROPERTIES.contains(&property.name())) else {
        return Ok(String::new());
    };
    let choices = preset.choices();
    let mut elements = Vec::new();
    for choice in &choices {
        elements.push(gst::ElementFactory::make(factory).property_from_str(preset.name(), choice).build()?);
    }

    let mut table = format!("\nDefaults by `{}`:\n\n", preset.name());
    table += &format!("| | {} |\n|---{}|\n", choices.join(" | "), "|---".repeat(choices.len()));
    for name in properties.iter().map(Property::name).filter(|name| *name != preset.name()) {
        let values: Vec<_> = elements.iter().map(|element| format_value(&element.property_value(name))).collect();
        if values.iter().any(|value| *value != values[0]) {
            table += &format!("| `{name}` | {} |\n", values.join(" | "));
        }
    }
    Ok(table)
}

fn format_element_section(factory: &str) -> Result<String> {
    let properties = list_properties(factory);
    let mutability = if properties[0].is_mutable_while_playing() { "in any state" } else { "up to the READY state" };
    let mut section = format!("\n## {factory}\n\nThese properties can be set {mutability}.\n\n");
    section += "| Property | Default | Meaning | Values |\n|---|---|---|---|\n";
    for property in &properties {
        let name = property.name();
        let default = format_value(property.default_value());
        section +=
            &format!("| `{name}` | {default} | {} | {} |\n", property.description(), format_valid_values(property));
    }
    Ok(section + &format_preset_defaults(factory, &properties)?)
}

fn format_property_reference() -> Result<String> {
    let mut page = String::from("# Properties\n\n");
    page += "`make docs` generates this page from the elements. In a pipeline description, times are in nanoseconds.\n";
    for factory in ELEMENTS {
        page += &format_element_section(factory)?;
    }
    Ok(page)
}

fn format_subcommand_sections(command: &mut Command) -> String {
    let mut sections = String::new();
    for subcommand in command.get_subcommands_mut() {
        if subcommand.is_hide_set() || subcommand.get_name() == "help" {
            continue;
        }
        if subcommand.has_subcommands() {
            sections += &format_subcommand_sections(subcommand);
        } else {
            let help = subcommand.render_help();
            sections += &format!("\n## {}\n\n```text\n{help}```\n", subcommand.get_bin_name().unwrap_or_default());
        }
    }
    sections
}

fn format_cli_reference(command: Command) -> String {
    let mut command = command.term_width(HELP_WIDTH).bin_name("speechseg");
    command.build();
    let mut page = String::from("# Command-line reference\n\n");
    page += "`make docs` generates this page from `--help`. Each subcommand also takes the\n";
    page += "[properties](properties.md) of its elements as options.\n";
    page + &format_subcommand_sections(&mut command)
}

impl Generate {
    /// `full_command` is `base_command` with the options that are derived from properties.
    pub fn run(&self, base_command: Command, mut full_command: Command) -> Result<()> {
        match self {
            Self::Man { output_directory } => {
                create_directory(output_directory)?;
                Ok(clap_mangen::generate_to(full_command, output_directory)?)
            }
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(*shell, &mut full_command, "speechseg", &mut script);
                copy_to_stdout(script.as_slice())
            }
            Self::Properties => print_line(format_property_reference()?.trim_end()),
            Self::CliReference => print_line(format_cli_reference(base_command).trim_end()),
        }
    }
}
