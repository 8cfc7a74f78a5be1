//! Saves a drawing as SVG or PNG.

use crate::output::write_atomically;
use anyhow::{Context, Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use plotters::coord::Shift;
use plotters::prelude::*;
use std::io::Write;
use std::path::Path;

pub const FONT: &str = "sans-serif";
/// Okabe and Ito's palette, which color-blind readers can distinguish.
pub const COLORS: [RGBColor; 5] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
];
const WHITE_PIXEL: [u8; 3] = [u8::MAX; 3];

/// A grayscale image behind a drawing. The canvas embeds it, because `plotters` needs an outdated `image` crate for that.
pub struct BackgroundImage {
    /// The top left corner, in pixels.
    pub position: (u32, u32),
    pub size: (u32, u32),
    /// Row by row, from the top.
    pub pixels: Vec<u8>,
}

pub trait Drawing {
    /// The width and the height in pixels.
    const SIZE: (u32, u32);

    fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> DrawResult<Option<BackgroundImage>, B>;
}

#[derive(Clone, Copy)]
pub enum ImageFormat {
    Svg,
    Png,
}

impl ImageFormat {
    pub fn from_path(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => Ok(Self::Svg),
            Some("png") => Ok(Self::Png),
            _ => bail!("--out is {}; expected the extension .svg or .png", path.display()),
        }
    }
}

fn render(drawing: &impl Drawing, title: &str, backend: impl DrawingBackend) -> Result<Option<BackgroundImage>> {
    let area = backend.into_drawing_area();
    let draw_and_present = || {
        let background = drawing.draw(&area.titled(title, (FONT, 20))?)?;
        area.present().map(|()| background)
    };
    draw_and_present().map_err(|error| anyhow!("cannot draw the plot: {error}"))
}

fn encode_png(pixels: &[u8], (width, height): (u32, u32), color_type: png::ColorType) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(color_type);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(bytes)
}

fn render_png<D: Drawing>(drawing: &D, title: &str) -> Result<Vec<u8>> {
    let (width, height) = D::SIZE;
    let mut pixels = vec![WHITE_PIXEL; (width * height) as usize];
    if let Some(image) = render(drawing, title, BitMapBackend::with_buffer(pixels.as_flattened_mut(), D::SIZE))? {
        let (left, top) = image.position;
        let rows = pixels.chunks_mut(width as usize).skip(top as usize);
        for (row, image_row) in rows.zip(image.pixels.chunks(image.size.0 as usize)) {
            for (pixel, &level) in row[left as usize..].iter_mut().zip(image_row) {
                if *pixel == WHITE_PIXEL {
                    *pixel = [level; 3];
                }
            }
        }
    }
    encode_png(pixels.as_flattened(), D::SIZE, png::ColorType::Rgb)
}

fn render_svg<D: Drawing>(drawing: &D, title: &str) -> Result<Vec<u8>> {
    let mut svg = String::new();
    let mut background = String::from("\n<rect width=\"100%\" height=\"100%\" fill=\"#FFFFFF\"/>");
    if let Some(image) = render(drawing, title, SVGBackend::with_string(&mut svg, D::SIZE))? {
        let data = BASE64_STANDARD.encode(encode_png(&image.pixels, image.size, png::ColorType::Grayscale)?);
        let BackgroundImage { position: (x, y), size: (width, height), .. } = image;
        background += &format!("\n<image x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" ");
        background += &format!("href=\"data:image/png;base64,{data}\"/>");
    }
    let root_tag_end = svg.find('>').context("the SVG has no root element")? + 1;
    svg.insert_str(root_tag_end, &background);
    Ok(svg.into_bytes())
}

pub fn save_drawing(drawing: &impl Drawing, title: &str, path: &Path, format: ImageFormat) -> Result<()> {
    // The font is embedded, so that no installed font is needed.
    plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
        .map_err(|_| anyhow!("the embedded font is invalid"))?;
    // XML cannot represent control characters.
    let title = title.replace(char::is_control, " ");
    let bytes = match format {
        ImageFormat::Svg => render_svg(drawing, &title)?,
        ImageFormat::Png => render_png(drawing, &title)?,
    };
    write_atomically(path, |file| file.write_all(&bytes))
}
