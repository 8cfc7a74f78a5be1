//! Command-line options derived from an element's properties.

use super::element_config::ElementConfig;
use super::property::{Property, PropertyKind, format_value, list_properties};
use clap::{Arg, ArgMatches, Command};
use std::ffi::OsString;

fn create_option(property: Property, prefix: &str) -> Arg {
    let name = format!("{prefix}{}", property.name());
    let default = match property.name() {
        "post-messages" => "false".into(),
        _ => format_value(property.default_value()),
    };
    let option = Arg::new(&name).long(name).help(format!("{} [default: {default}]", property.description()));
    // The command's results are the same for both values.
    let option = option.hide(property.name() == "align-metas");
    let option = match property.kind {
        PropertyKind::Boolean => {
            option.value_name("BOOL").num_args(0..=1).require_equals(true).default_missing_value("true")
        }
        PropertyKind::Enum(_) => option.value_name(property.choices().join("|")),
        PropertyKind::Duration(_) => option.value_name("TIME").allow_negative_numbers(true),
        PropertyKind::Float(_) | PropertyKind::Integer(_) => option.value_name("NUMBER").allow_negative_numbers(true),
        PropertyKind::Text => option.value_name("TEXT"),
    };
    option.value_parser(move |text: &str| property.parse_value(text))
}

/// Adds an option `--PREFIXNAME` for each of an element's properties.
pub fn add_property_options(command: Command, factory: &str, prefix: &str) -> Command {
    let options = list_properties(factory).into_iter().map(|property| create_option(property, prefix));
    command.next_help_heading(format!("Properties of {factory}")).args(options)
}

/// Reads the options that [`add_property_options`] added and the user gave.
pub fn read_property_options(matches: &ArgMatches, factory: &'static str, prefix: &str) -> ElementConfig {
    let mut config = ElementConfig::new(factory);
    for property in list_properties(factory) {
        if let Some(value) = matches.get_one::<String>(&format!("{prefix}{}", property.name())) {
            config = config.with(property.name(), value);
        }
    }
    config
}

fn is_long_option_without_value(argument: &OsString) -> bool {
    let name = argument.to_str().and_then(|argument| argument.strip_prefix("--"));
    name.is_some_and(|name| !name.is_empty() && !name.contains('='))
}

/// Rewrites `--flag false` as `--flag=false`. Boolean options require the equals sign, so that `--flag FILE` does not
/// consume the file as its value.
pub fn join_boolean_values(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut joined_arguments: Vec<OsString> = Vec::new();
    for argument in arguments {
        let is_boolean = argument == "true" || argument == "false";
        match joined_arguments.last_mut() {
            Some(option) if is_boolean && is_long_option_without_value(option) => {
                option.push("=");
                option.push(argument);
            }
            _ => joined_arguments.push(argument),
        }
    }
    joined_arguments
}
