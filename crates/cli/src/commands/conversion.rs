//! The options `--rate` and `--mono` of the subcommands `trim` and `features`.

use crate::pipeline::audio_reader::{ChannelSelection, ReadOptions};
use crate::pipeline::decoder::TrackOption;
use crate::pipeline::element_config::ElementConfig;
use anyhow::{Result, ensure};
use speechseg_engine::SAMPLE_RATES;

#[derive(clap::Args, Debug)]
pub struct ConversionOptions {
    #[command(flatten)]
    track: TrackOption,
    /// Resample to this rate first
    #[arg(long, value_name = "HZ", value_parser = parse_rate)]
    pub rate: Option<u32>,
    /// Downmix to one channel first. With --channel, keep only that channel
    #[arg(long)]
    mono: bool,
}

fn parse_rate(text: &str) -> Result<u32> {
    let rate = text.parse()?;
    ensure!(SAMPLE_RATES.contains(&rate), "expected a rate from {} to {} Hz", SAMPLE_RATES.start(), SAMPLE_RATES.end());
    Ok(rate)
}

impl ConversionOptions {
    /// Returns the options for reading the inputs. With `--mono`, the reader selects the channel of the last
    /// analyzer, so the `channel` property is removed from all of them.
    pub fn configure_reader(&self, analyzers: &mut [ElementConfig]) -> Result<ReadOptions> {
        let mut channels = ChannelSelection::All;
        if self.mono {
            let channel = analyzers.last().and_then(ElementConfig::channel);
            channels = ChannelSelection::new_mono(channel);
            for analyzer in analyzers {
                ensure!(
                    analyzer.get("per-channel") != Some("true") && analyzer.channel() == channel,
                    "--mono leaves one channel, so it cannot be combined with --per-channel or a different \
                     --vad-channel"
                );
                *analyzer = analyzer.clone().without("channel");
            }
        }
        Ok(ReadOptions { track: self.track.track, channels, rate: self.rate })
    }
}
